"""Logging as text or JSON. Whatever a player typed, one record stays one line."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from m2sim.errors import UserError
from m2sim.runtime.background import Background
from m2sim.runtime.files import private
from m2sim.runtime.printing import indented, one_line

LOG_FILE_BYTES = 10 << 20
OLD_LOG_FILES = 5


class _TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return one_line(super().formatMessage(record))

    def formatException(self, exc_info: Any) -> str:
        return indented(super().formatException(exc_info))


class _JsonFormatter(logging.Formatter):
    """Adds whatever a call passed as `extra={"fields": {...}}`."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": self.formatTime(record, "%Y-%m-%dT%H:%M:%S%z"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def configure_logging(level: str, format: str) -> None:
    """Log to stderr. `format` is "text" or "json"."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_formatter(format, "%H:%M:%S"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for name in ("m2sim", "gate"):
        logging.getLogger(name).setLevel(level.upper())


@contextmanager
def logging_in_background(file: Path | None, format: str) -> Iterator[None]:
    """Also log to `file`, and write from threads, so that no player waits for a line.

    A terminal can be as slow as a disk: on Windows it takes nothing while text in it is selected.
    """
    root = logging.getLogger()
    before = root.handlers
    queued = [
        _Queued(handler) for handler in [*before, *([_LogFile(file, format)] if file else [])]
    ]
    root.handlers = list(queued)
    try:
        yield
    finally:
        root.handlers = before
        for handler in queued:
            handler.close()


def _formatter(format: str, time_format: str) -> logging.Formatter:
    if format == "json":
        return _JsonFormatter()
    return _TextFormatter("%(asctime)s %(levelname)-7s %(name)s: %(message)s", time_format)


class _Queued(logging.Handler):
    def __init__(self, handler: logging.Handler) -> None:
        super().__init__(handler.level)
        self._handler = handler
        self._background = Background(handler.handle, "log lines")

    def emit(self, record: logging.LogRecord) -> None:
        record.msg, record.args = record.getMessage(), None  # its values may change meanwhile
        self._background.put(record)

    def close(self) -> None:
        if self._background.finish() and isinstance(self._handler, _LogFile):
            self._handler.close()
        super().close()


class _LogFile(RotatingFileHandler):
    def __init__(self, file: Path, format: str) -> None:
        try:
            super().__init__(file, maxBytes=LOG_FILE_BYTES, backupCount=OLD_LOG_FILES)
        except OSError as error:
            raise UserError(f"cannot write the log, {file}: {error.strerror}.") from None
        self.setFormatter(_formatter(format, "%Y-%m-%d %H:%M:%S"))
        self._has_failed = False

    def _open(self) -> TextIOWrapper:
        path = self.baseFilename
        return open(path, "a", encoding="utf-8", errors="backslashreplace", opener=private)

    def handleError(self, record: logging.LogRecord) -> None:
        """Once, in place of a traceback for each line."""
        if not self._has_failed:
            self._has_failed = True
            logging.getLogger(__name__).error(
                "cannot write %s: %s", self.baseFilename, sys.exception()
            )

    def close(self) -> None:
        with suppress(OSError):  # the disk is still full
            super().close()
