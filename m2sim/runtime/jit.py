"""The one `jit` decorator: numba, with a disk cache that cannot go stale.

numba compiles a kernel's helpers and global constants into its machine code, but checks only the
kernel's own file before it reuses that code. So the cache here is keyed by a fingerprint of all
that goes in: the bytecode of the kernel and of every function that it reaches, and the value of
every global that they read. An edit to anything else keeps the cache.
"""

import hashlib
import logging
from collections.abc import Callable, Iterator
from enum import EnumMeta
from functools import cache, cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast, overload

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache
from numba.core.runtime.nrt import rtsys
from numba.cpython.unsafe import numbers
from numba.extending import register_jitable
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Ints = NDArray[np.int32]
Shorts = NDArray[np.int16]

trailing_zeros = cast(Callable[[int], int], numbers.trailing_zeros)  # for kernels only

_Function = TypeVar("_Function", bound=Callable[..., Any])

log = logging.getLogger(__name__)

_COMPILING = "compiling the kernels, which takes some seconds; later runs load them from a cache"
_NO_CACHE = (
    "compiling the kernels, which takes some seconds on every run, because no cache can be "
    "written: set NUMBA_CACHE_DIR to a writable folder"
)

_options_of: dict[FunctionType, dict[str, Any]] = {}  # of every function that `jit` has seen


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
    options: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": allocates}
    _options_of[function] = options | {"inline": inline}
    if inline:
        register_jitable(forceinline=True, **options)(function)
        return function
    kernel = numba.njit(**options)(function)
    kernel._cache = _KernelCache(function)  # where `cache=True` would put numba's own
    return kernel


class _KernelCache(NullCache):
    """numba's cache, in files named by the fingerprint. A disk fault only costs a compile."""

    def __init__(self, function: FunctionType) -> None:
        self._function = function

    @cached_property
    def _disk(self) -> Any:
        """Opened on the first call, when the helpers below the kernel are defined too."""
        try:
            disk: Any = FunctionCache(self._function)
        except RuntimeError:  # numba found no folder that it can write to
            return None
        parts = "\0".join(_describe(self._function, (), set()))
        self._fingerprint = hashlib.sha256(parts.encode()).hexdigest()[:16]
        name = f"{disk._impl.filename_base}.{self._fingerprint}"
        disk._cache_file = IndexDataCacheFile(disk.cache_path, name, self._fingerprint)
        return disk

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba's `load_overload` first imports its whole compiler, a fifth of our start-up time.
        # Compiled code needs only the runtime.
        rtsys.initialize(target_context)
        try:
            compiled = self._disk and self._disk._load_overload(sig, target_context)
        except OSError:
            compiled = None
        if compiled is None:
            _say_once(_COMPILING if self._disk else _NO_CACHE)
        return compiled

    def save_overload(self, sig: Any, cres: Any) -> None:
        if not self._disk:
            return
        try:
            self._disk.save_overload(sig, cres)
            for path in Path(self._disk.cache_path).glob(f"{self._disk._impl.filename_base}.*"):
                if self._fingerprint not in path.name:
                    path.unlink(missing_ok=True)
        except OSError:
            _say_once(_NO_CACHE)


@cache
def _say_once(message: str) -> None:
    # Where logging is not set up, only a warning reaches stderr.
    is_routine = message is _COMPILING and log.isEnabledFor(logging.INFO)
    log.log(logging.INFO if is_routine else logging.WARNING, message)


def _describe(value: Any, names: tuple[str, ...], seen: set[object]) -> Iterator[str]:
    """What numba compiles in for `value`, as text that is the same in every process.

    `names` are those that the code at hand mentions, which pick the attributes of a module.
    """
    value = getattr(value, "py_func", value)  # a kernel that another kernel calls
    if isinstance(value, FunctionType) and value in _options_of:
        yield value.__qualname__
        if value not in seen:
            seen.add(value)
            names = tuple(_names_in(value.__code__))
            closure = [cell.cell_contents for cell in value.__closure__ or ()]
            inputs = value.__code__, value.__defaults__, closure, _pick(value.__globals__, names)
            yield repr(_options_of[value])
            yield from _describe(inputs, names, seen)
    elif isinstance(value, CodeType):
        yield repr((value.co_code, value.co_names, value.co_varnames, value.co_argcount))
        yield from _describe(value.co_consts, names, seen)
    elif isinstance(value, ModuleType):
        yield value.__name__
        if value is not np and (value, names) not in seen:  # numpy's contents vary with imports
            seen.add((value, names))
            yield from _describe(_pick(vars(value), names), names, seen)
    elif isinstance(value, tuple | list):
        yield repr((len(value), getattr(value, "_fields", None)))
        for item in value:
            yield from _describe(item, names, seen)
    elif isinstance(value, np.ndarray):
        yield repr((value.dtype, value.shape, value.tobytes()))
    elif isinstance(value, EnumMeta):
        yield repr(value.__members__)
    elif callable(value):  # a library's function, or a class such as a named tuple
        yield repr(
            [getattr(value, key, None) for key in ("__name__", "_fields", "_field_defaults")]
        )
    else:
        yield repr(value)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _pick(namespace: dict[str, Any], names: tuple[str, ...]) -> list[tuple[str, Any]]:
    return [(name, namespace[name]) for name in names if name in namespace]
