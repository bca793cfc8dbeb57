"""The guard's record file."""

import json
from datetime import datetime
from pathlib import Path

from gate.connections import now_ms
from m2sim.errors import UserError
from m2sim.guard import Offence
from m2sim.relay.refusals import PROBLEM_LOG_MS, log
from m2sim.runtime.files import private
from m2sim.runtime.log_limit import LogLimit

MAX_RECORD_BYTES = 64 << 20  # then it becomes FILE.1, in place of the last one


class Record:
    """One JSON object a line. The file is opened for each, so it may be moved at any time."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._may_be_torn = False  # after a failed write the file may end in half a line
        self._log_limit = LogLimit(log, lines=1, period_ms=PROBLEM_LOG_MS)
        try:
            open(path, "ab", opener=private).close()
        except OSError as error:
            raise UserError(f"guard.record_file: cannot write {path}: {error.strerror}.") from None

    def add(self, offence: Offence) -> None:
        time = datetime.now().astimezone().isoformat(timespec="seconds")
        line = json.dumps({"time": time, **offence._asdict()})
        try:
            with open(self._path, "ab", opener=private) as file:
                file.write(b"\n" * self._may_be_torn + line.encode() + b"\n")
                is_full = file.tell() > MAX_RECORD_BYTES
            if is_full:
                self._path.replace(f"{self._path}.1")
            self._may_be_torn = False
        except OSError as error:
            self._may_be_torn = True
            if self._log_limit.allows("failed writes to the record", now_ms()):
                log.error("cannot write %s: %s. The log has each offence.", self._path, error)
