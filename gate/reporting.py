"""The guard's record file."""

import json
import os
from datetime import datetime
from pathlib import Path

from m2sim.errors import UserError
from m2sim.guard import Offence
from m2sim.relay.refusals import PROBLEM_LOG_MS, log
from m2sim.runtime.files import private
from m2sim.runtime.log_limit import LogLimit
from m2sim.runtime.process import now_ms

MAX_RECORD_BYTES = 64 << 20  # then it becomes FILE.1, in place of the last one
UNPROVED_SHARE = 0.25  # of that size, beyond which only proved offences are added


class Record:
    """One JSON object a line. The file is opened for each, so it may be moved at any time.

    Anyone can cause offences that are not proved, so those never bring about a rotation.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._log_limit = LogLimit(log, lines=1, period_ms=PROBLEM_LOG_MS)
        try:
            open(path, "ab", opener=private).close()
        except OSError as error:
            raise UserError(f"guard.record_file: cannot write {path}: {error.strerror}.") from None

    def add(self, offence: Offence) -> None:
        time = datetime.now().astimezone().isoformat(timespec="seconds")
        line = json.dumps({"time": time, **offence.fields()}, ensure_ascii=False)
        # A name is a stranger's text, and the file is read in terminals.
        line = "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in line)
        try:
            with open(self._path, "a+b", opener=private) as file:
                size = file.seek(0, os.SEEK_END)
                if size > MAX_RECORD_BYTES * UNPROVED_SHARE and not offence.is_proved():
                    return
                file.seek(max(size - 1, 0))
                is_torn = file.read(1) not in (b"", b"\n")  # by a crash or a full disk
                file.write(b"\n" * is_torn + line.encode() + b"\n")
                file.flush()
                is_full = file.tell() > MAX_RECORD_BYTES
            if is_full:
                self._path.replace(f"{self._path}.1")
        except OSError as error:
            if self._log_limit.allows("failed writes to the record", now_ms()):
                log.error("cannot write %s: %s. The log has each offence.", self._path, error)
