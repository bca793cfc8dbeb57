"""What is kept of the past: kicks, and what operators did."""

import time
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple, Self

from pydantic import TypeAdapter

from m2sim.anticheat.evidence import Evidence


def iso_date(date_s: float) -> str:
    return f"{datetime.fromtimestamp(date_s, UTC):%Y-%m-%dT%H:%M:%SZ}"


def readable_date(date_s: float) -> str:
    return f"{datetime.fromtimestamp(date_s, UTC):%Y-%m-%d %H:%M:%S} UTC"


class KickRecord(NamedTuple):
    """With `anticheat.kick` off, an offence that would have been a kick."""

    id: int
    date_s: float  # Unix time
    player_id: int
    account: str  # as the client gave it
    certified: bool  # a cert proved the account
    address: str
    by: str  # the operator who asked for it, if one did
    evidence: Evidence

    def to_json(self) -> dict[str, Any]:
        fields = {**self._asdict(), "date": iso_date(self.date_s)}
        del fields["date_s"], fields["evidence"]
        return {**fields, "character": self.evidence.player, **self.evidence.to_json()}


class OperatorAction(NamedTuple):
    date: str
    by: str
    action: str
    detail: str

    @classmethod
    def now(cls, by: str, action: str, detail: str) -> Self:
        return cls(iso_date(time.time()), by, action, detail)

    def __str__(self) -> str:
        return f"{self.by}: {self.action} {self.detail}".rstrip()


def read_evidence(text: str) -> Evidence:
    """From JSON that may be damaged. Raises ValueError unless every field has its type."""
    return _evidence_adapter().validate_json(text)


@cache
def _evidence_adapter() -> TypeAdapter[Evidence]:
    return TypeAdapter(Evidence)
