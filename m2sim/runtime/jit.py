"""The one `jit` decorator: numba, with our own cache and a way not to wait for the compiler.

A kernel is compiled on its first call and kept in the `kernel_cache`. A server does not wait for
that: it has the `compiler` do it in another process, and meanwhile runs the kernel `interpreted`.
With NUMBA_DISABLE_JIT=1 nothing is compiled, and every kernel runs that way.
"""

import threading
from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any, TypeVar, cast, overload

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from m2sim.runtime import compiler
from m2sim.runtime.compile_progress import progress
from m2sim.runtime.interpreted import interpreted, is_interpreting
from m2sim.runtime.kernel_cache import KernelCache, fingerprint, options_of

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Ints = NDArray[np.int32]
Shorts = NDArray[np.int16]

# A helper is compiled once for each set of argument types. These casts save a second compile.
int32, int64 = (cast(Callable[[int], int], kind) for kind in (np.int32, np.int64))

# Held while kernels reuse scratch arrays that threads may share, as a router's. One lock does for
# all, since a kernel holds the GIL anyway.
SCRATCH_LOCK = threading.RLock()

_Function = TypeVar("_Function", bound=Callable[..., Any])


@overload
def jit(function: _Function, /) -> _Function: ...
@overload
def jit(*, inline: bool = False, allocates: bool = False) -> Callable[[_Function], _Function]: ...
def jit(function: Any = None, /, *, inline: bool = False, allocates: bool = False) -> Any:
    """Compile on the first call, and keep the result on disk if there is a place for it.

    An `inline` function stays plain Python, and is compiled into the kernels that call it. Only a
    kernel that `allocates` may create arrays and lists: the others skip reference counting.
    """
    if function is None:
        return partial(jit, inline=inline, allocates=allocates)
    options: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
    options["_nrt"] = allocates  # private: with counting, monsters take twice as long
    options_of[function] = options | {"inline": inline}
    if inline:
        register_jitable(forceinline=True, **options)(function)
        return function
    kernel: Any = numba.njit(**options)(function)
    if kernel is function:  # NUMBA_DISABLE_JIT
        return interpreted(function)
    kernel._cache = KernelCache(function)  # private: where `cache=True` would put numba's own
    kernel._compile_for_args = _Miss(kernel)  # private: numba has no other hook for it
    return kernel


class _Miss:
    """numba calls this with arguments that a kernel has no code for, and then calls the result."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self._load_or_compile = kernel._compile_for_args
        self._as_python = interpreted(kernel.py_func)
        self._orders: dict[Any, compiler.Order] = {}  # by signature

    def __call__(self, *arguments: Any) -> Any:
        kernel, is_aside = self._kernel, compiler.this_thread.is_aside
        # A kernel that an interpreted one calls is compiled along with that one.
        if is_interpreting() or (is_aside and not all(it.done() for it in self._orders.values())):
            return self._as_python
        signature = tuple(map(kernel.typeof_pyval, arguments))
        if order := self._orders.get(signature):
            kernel._cache.delivered[signature] = order.result()
        elif is_aside and not kernel._cache.has(signature, kernel.targetctx):
            progress.compiling()
            name, version = f"{kernel.__module__}:{kernel.__name__}", fingerprint(kernel.py_func)
            self._orders[signature] = compiler.order(partial(_compile, name, version, signature))
            return self._as_python
        return self._load_or_compile(*arguments)


def _compile(name: str, version: str, signature: Any) -> Any:
    """Runs in a child. Returns the packed code, or None if the cache had it by now."""
    kernel = resolve_name(name)
    if fingerprint(kernel.py_func) != version:
        raise ImportError(f"{name} has been edited since the server started")
    kernel.compile(signature)
    is_new = signature in kernel.stats.cache_misses
    return kernel.overloads[signature]._reduce() if is_new else None  # private: as the cache does
