"""Logging as text or JSON. Whatever a player typed, one record stays one line."""

import json
import logging
import sys
from typing import Any

from m2sim.runtime.printing import indented, one_line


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
    handler.setFormatter(
        _JsonFormatter()
        if format == "json"
        else _TextFormatter("%(asctime)s %(levelname)-7s %(name)s: %(message)s", "%H:%M:%S")
    )
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for name in ("m2sim", "gate"):
        logging.getLogger(name).setLevel(level.upper())
