"""What the guard reports, and its words for it."""

from dataclasses import replace
from enum import Enum
from typing import Any, Literal, NamedTuple

from m2sim.anticheat.evidence import Evidence
from m2sim.language import Language, Text

RECORD_VERSION = 2  # 1 has only the reasons speed and horse, and no `version` or `fault`

Reason = Literal["speed", "horse", "blows", "spells", "actions", "unreadable"]
Outcome = Literal["reported", "paced", "refused", "kicked"]  # what the guard did about it


class Fault(Enum):
    """The ways in which a client's bytes are not plain."""

    LOGIN = Text("the first frame was no plain login line", "第一个数据包不是规范的登录信息")
    SECOND_LOGIN = Text("a second login line came", "登录信息发送了两次")
    DIALECT = Text("the login line was in another dialect", "登录信息的编码与服务器不同")
    FRAME = Text("a frame was malformed", "数据包的格式不规范")
    SIZE = Text("a frame was too large", "数据包过大")

    def farewell(self, language: Language) -> str:
        deed = _DEEDS["unreadable"](language, you=_YOU(language), fault=self.value(language))
        return _KICKED(language, reason="unreadable", deed=deed)


_UNITS = {"speed": "steps", "blows": "blows", "spells": "spells", "actions": "actions"}
_KICKED = Text("Kicked ({reason}): {deed}", "已被踢出 ({reason})：{deed}")
_DEEDS = {
    "speed": Text(
        "{you} moved {speed:.2f} times as fast as the game allows.",
        "{you}的移动速度是游戏允许的 {speed:.2f} 倍。",
    ),
    "blows": Text(
        "{you} struck {speed:.2f} times as fast as the game allows.",
        "{you}的攻击速度是游戏允许的 {speed:.2f} 倍。",
    ),
    "spells": Text(
        "{you} cast spells {speed:.2f} times as fast as the game allows.",
        "{you}的施法速度是游戏允许的 {speed:.2f} 倍。",
    ),
    "actions": Text(
        "{you} acted {speed:.2f} times as fast as the game allows.",
        "{you}的动作速度是游戏允许的 {speed:.2f} 倍。",
    ),
    "horse": Text("{you} rode without a horse.", "{you}没有坐骑却骑马奔跑。"),
    "unreadable": Text(
        "{you} sent what the game's client does not: {fault}.",
        "{you}发送了正常客户端不会发送的数据：{fault}。",
    ),
}
_YOU, _THE_PLAYER = Text("you", "你"), Text("The player", "该玩家")


class Offence(NamedTuple):
    """All but `evidence` are the fields of a JSON log line and of the record."""

    reason: Reason
    character: str  # empty if nobody can be named
    account: str  # empty if the login line was not plain
    address: str
    confirmed: bool  # the server has said who plays. Otherwise the names may be anybody's
    speed: float | None  # as a multiple of the allowed one: `steps` actions in `seconds`
    steps: int
    seconds: float
    outcome: Outcome
    fault: str = ""  # why it is unreadable: a `Fault`'s name, in lower case
    evidence: Evidence | None = None

    def fields(self) -> dict[str, Any]:
        return {"version": RECORD_VERSION, **dict(zip(self._fields[:-1], self, strict=False))}

    def naming(self, name: str) -> "Offence":
        """Under the name that the server has shown since."""
        evidence = self.evidence and replace(self.evidence, player=name)
        return self._replace(character=name, confirmed=bool(name), evidence=evidence)

    def is_proved(self) -> bool:
        """Any other can be repeated at will, and must not crowd these out."""
        return self.confirmed and bool(self.account) and self.reason != "unreadable"

    def sentence(self) -> str:
        """For the log."""
        if unit := _UNITS.get(self.reason):
            what = f"speed={self.speed:.2f}x ({self.steps} {unit} in {self.seconds:.1f} s)"
        else:
            what = f"({self._fault('en') or 'the server has shown no horse'})"
        return (
            f"{self.reason}: character={self.character!r} account={self.account!r}"
            f" address={self.address} {what}, {self.outcome}"
            + ("" if self.confirmed else "; the server has not said who plays")
        )

    def rule(self, language: Language, you: Text = _THE_PLAYER) -> str:
        fault = self._fault(language)
        return _DEEDS[self.reason](language, you=you(language), speed=self.speed, fault=fault)

    def farewell(self, language: Language) -> str:
        return _KICKED(language, reason=self.reason, deed=self.rule(language, _YOU))

    def _fault(self, language: Language) -> str:
        return Fault[self.fault.upper()].value(language) if self.fault else ""
