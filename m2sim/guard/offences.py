"""What the guard reports. The fields are those of a JSON log line and of the record."""

from typing import Literal, NamedTuple

from m2sim.language import Language, Text

Reason = Literal["speed", "horse"]
Outcome = Literal["reported", "paced", "refused", "kicked"]  # what the guard did about it

_KICKED = {
    "speed": Text(
        "Kicked (speed): you moved {speed:.2f} times as fast as the game allows.",
        "已被踢出 (speed)：你的移动速度是游戏允许的 {speed:.2f} 倍。",
    ),
    "horse": Text("Kicked (horse): you have no horse to ride.", "已被踢出 (horse)：你没有坐骑。"),
}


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

    def farewell(self, language: Language) -> str:
        return _KICKED[self.reason](language, speed=self.speed)
