"""The one way into numba."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, overload

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Ints = NDArray[np.int32]
Shorts = NDArray[np.int16]

_Function = TypeVar("_Function", bound=Callable[..., Any])


@overload
def jit(function: _Function, /) -> _Function: ...
@overload
def jit(*, inline: bool = False, allocates: bool = False) -> Callable[[_Function], _Function]: ...
def jit(function: Any = None, /, *, inline: bool = False, allocates: bool = False) -> Any:
    """Compile on the first call, and keep the result on disk.

    An `inline` function stays plain Python, and is compiled into the kernels that call it. Only a
    kernel that `allocates` may create arrays and lists: the others skip reference counting.
    """
    if function is None:
        return partial(jit, inline=inline, allocates=allocates)
    options: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": allocates}
    if inline:
        register_jitable(forceinline=True, **options)(function)
        return function
    return numba.njit(cache=True, **options)(function)
