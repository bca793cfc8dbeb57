"""What the guard reports. The fields are those of a JSON log line and of the record."""

from typing import Literal, NamedTuple

Reason = Literal["speed", "horse"]
Outcome = Literal["reported", "paced", "refused", "kicked"]


class Offence(NamedTuple):
    reason: Reason
    character: str
    account: str
    address: str
    confirmed: bool  # the server accepted the login. Otherwise the names may be anybody's
    speed: float  # as a multiple of the allowed one: `steps` in `seconds`
    steps: int
    seconds: float
    outcome: Outcome

    def sentence(self) -> str:
        return (
            f"{self.reason}: character={self.character!r} account={self.account!r}"
            f" address={self.address} speed={self.speed:.2f}x"
            f" ({self.steps} steps in {self.seconds:.1f} s), {self.outcome}"
            + ("" if self.confirmed else "; the server has not accepted this login")
        )
