"""Runs a kernel as Python, with the results that it has when compiled.

Compiled code widens whatever it reads from an array to 64 bits, and cuts a value to size only when
it stores it. numpy's scalars keep their width instead, so that `uint8 << 8` is 0. So a kernel gets
its arrays here as views that read plain ints, and whose records have their fields as attributes.
"""

import threading
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

import numpy as np


class _Thread(threading.local):
    depth = 0  # of kernels that call each other


_this_thread = _Thread()


def is_interpreting() -> bool:
    return _this_thread.depth > 0


def interpreted(kernel: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(kernel)
    def run(*arguments: Any) -> Any:
        _this_thread.depth += 1
        try:
            return _widened(kernel(*map(_widened, arguments)))
        finally:
            _this_thread.depth -= 1

    return run


def _widened(value: Any) -> Any:
    if isinstance(value, np.integer):  # the commonest, for which `item` is slow
        return int(value)
    if isinstance(value, np.void):
        return _Record(value)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return value.view(_Array)
    if isinstance(value, tuple):  # named or not
        return tuple.__new__(type(value), map(_widened, value))
    return value


class _Array(np.ndarray[Any, Any]):
    def __getitem__(self, index: Any) -> Any:
        return _widened(super().__getitem__(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, np.asarray(value).astype(self.dtype))

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))


class _Record:
    _record: Any

    def __init__(self, record: np.void) -> None:
        vars(self)["_record"] = record

    def __getitem__(self, name: str) -> Any:
        return _widened(self._record[name])

    def __setitem__(self, name: str, value: Any) -> None:
        self._record[name] = np.asarray(value).astype(self._record.dtype[name])

    def __repr__(self) -> str:
        return repr({name: self[name] for name in self._record.dtype.names})

    __getattr__, __setattr__ = __getitem__, __setitem__
