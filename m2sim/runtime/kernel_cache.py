"""A disk cache of compiled kernels that cannot go stale or do harm.

numba compiles a kernel's helpers and global constants into its machine code, but checks only the
kernel's own file before it reuses that code. So the cache here is keyed by a fingerprint of all
that goes in: the bytecode of the kernel and of every function that it reaches, and the value of
every global that they read. An edit to anything else keeps the cache. Each file has a checksum,
since damaged machine code would crash the process that loads it.

numba has no public way to do either, so this file and `jit` use private names, each marked
"private" with its reason. pyproject.toml holds numba below the first version that they have not
been tried with.
"""

import hashlib
import pickle
import sys
import uuid
from collections.abc import Iterator
from contextlib import suppress
from enum import EnumMeta
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache  # private: it finds the folder, and packs the code
from numba.core.compiler import CompileResult  # private: it unpacks the code
from numba.core.runtime.nrt import rtsys  # private: see `load_overload`

from m2sim.runtime.compile_progress import progress

options_of: dict[FunctionType, dict[str, Any]] = {}  # of every function that `jit` has seen


class KernelCache:
    """What a dispatcher asks of its cache. A fault of the disk only costs a compile."""

    cache_path = None

    def __init__(self, function: FunctionType) -> None:
        self._function = function
        self.delivered: dict[Any, Any] = {}  # by signature, packed code that a child has sent

    @cached_property
    def _disk(self) -> Any:
        """Opened on the first call, when the helpers below the kernel are defined too."""
        try:
            disk: Any = FunctionCache(self._function)
        except RuntimeError:  # numba found no folder that it can write to
            progress.cannot_cache()
            return None
        disk._cache_file = _Files(Path(disk.cache_path), self._function)  # private: for checksums
        return disk

    def has(self, signature: Any, context: Any) -> bool:
        disk = self._disk  # private: the key is the types and the CPU
        return bool(disk and disk._cache_file.load(disk._index_key(signature, context.codegen())))

    def load_overload(self, signature: Any, context: Any) -> Any:
        # private: numba's `load_overload` first imports the whole compiler, which adds 0.4 s to
        # every start. Compiled code needs only the runtime.
        rtsys.initialize(context)
        if compiled := self._disk and self._disk._load_overload(signature, context):
            return compiled
        if packed := self.delivered.pop(signature, None):
            progress.cannot_cache()
            return cast(Any, CompileResult)._rebuild(context, *packed)
        progress.compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        progress.count += 1
        progress.still_compiling()
        try:
            if self._disk:
                self._disk.save_overload(signature, compiled)
        except OSError:
            progress.cannot_cache()


class _Files:
    """One kernel's machine code. There is a file for each key, which is the types and the CPU."""

    def __init__(self, folder: Path, function: FunctionType) -> None:
        self._folder = folder
        self._kernel = f"{function.__module__}.{function.__name__}.{sys.implementation.cache_tag}"
        self._version = f"{self._kernel}.{fingerprint(function)}"

    def _path(self, key: object) -> Path:
        return self._folder / f"{self._version}.{_digest(repr(key).encode())}.nbc"

    def load(self, key: object) -> Any:
        # The file may be missing, or name a class that has since moved.
        with suppress(OSError, ImportError, AttributeError):
            checksum, _, data = self._path(key).read_bytes().partition(b"\n")
            if checksum == _digest(data).encode():
                return pickle.loads(data)
        return None

    def save(self, key: object, code: object) -> None:
        data, draft = pickle.dumps(code), self._folder / f"{self._version}.{uuid.uuid4().hex[:8]}"
        try:
            draft.write_bytes(_digest(data).encode() + b"\n" + data)
            draft.replace(self._path(key))
        finally:
            draft.unlink(missing_ok=True)
        for path in self._folder.glob(f"{self._kernel}.*"):
            if not path.name.startswith(self._version):
                path.unlink(missing_ok=True)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def fingerprint(function: FunctionType) -> str:
    inputs = numba.__version__, *_describe(function, (), set())
    return _digest(repr(inputs).encode())


def _describe(value: Any, names: tuple[str, ...], seen: set[object]) -> Iterator[str]:
    """What numba compiles in for `value`, as text that is the same in every process.

    `names` are those that the code at hand mentions, which pick the attributes of a module.
    """
    value = getattr(value, "py_func", value)  # a kernel that another kernel calls
    if isinstance(value, FunctionType) and value in options_of:
        yield value.__qualname__
        if value not in seen:
            seen.add(value)
            names = tuple(_names_in(value.__code__))
            closure = [cell.cell_contents for cell in value.__closure__ or ()]
            inputs = value.__code__, value.__defaults__, closure, _pick(value.__globals__, names)
            yield repr(options_of[value])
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
