"""Why the gate turns a client away, and how that is counted and logged."""

import logging
from collections import Counter
from enum import Enum

from m2sim.addresses import Address
from m2sim.language import Language, Text
from m2sim.relay.clock import AwakeClock
from m2sim.runtime.log_limit import LogLimit

log = logging.getLogger("gate")

PROBLEM_LOG_MS = 600_000  # how often a lasting problem is logged
_DISCONNECTED = Text("Disconnected ({word}): {text}", "连接已断开 ({word})：{text}")


class Refusal(Enum):
    """What the client is told, and the setting that decides it."""

    CONNECTIONS = Text("The gate is full.", "网关人数已满。"), "gate.max_connections"
    PER_ADDRESS = (
        Text("Too many connections from your address.", "来自你的地址的连接过多。"),
        "gate.max_connections_per_address",
    )
    LOGIN_TIMEOUT = Text("No login line came in time.", "登录超时。"), "gate.login_timeout_ms"
    FRAME_SIZE = Text("A frame was too large.", "数据包过大。"), "gate.max_frame_bytes"
    FRAME_RATE = Text("Too many frames.", "数据包过多。"), "gate.max_frames_per_s"
    QUEUED_OUTPUT = Text("Too much was left unread.", "未接收的数据过多。"), "gate.max_queued_bytes"
    LINK_BACKLOG = (
        Text("The server is busy. Try again soon.", "服务器繁忙，请稍后再试。"),
        "gate.max_link_backlog_bytes",
    )
    DEAD_PEER = Text("The connection stopped answering.", "连接没有响应。"), "gate.dead_peer_ms"
    PROXY_HEADER = (
        Text("A PROXY header must come first.", "必须先发送 PROXY 头。"),
        "gate.proxy_networks",
    )
    UNLISTED_PROXY = (
        Text("A PROXY header came from an unlisted address.", "PROXY 头来自未登记的地址。"),
        "gate.proxy_networks",
    )
    DIALECT = (
        Text("The server speaks another dialect.", "服务器使用另一种协议。"),
        "protocol.dialect",
    )
    NO_LOGIN = Text("The first frame must be a login line.", "第一个数据包必须是登录信息。"), ""
    GARBAGE = Text("That was not the Mir2 protocol.", "数据不符合传奇协议。"), ""
    LINK_DOWN = (
        Text("The game server is down. Try again soon.", "游戏服务器未运行，请稍后再试。"),
        "",
    )
    SHUTDOWN = Text("The server is shutting down.", "服务器正在关闭。"), ""

    def __init__(self, text: Text, setting: str) -> None:
        self.word = self.name.lower()
        self.advice = f"{text.en} See {setting}." if setting else text.en
        self._text = text

    def message(self, language: Language) -> str:
        return _DISCONNECTED(language, word=self.word, text=self._text(language))


class RefusalLog:
    def __init__(self, clock: AwakeClock) -> None:
        self.counts: Counter[str] = Counter()
        self._clock = clock
        self._limit = LogLimit(log)

    def record(self, refusal: Refusal, address: Address, detail: str = "") -> None:
        self.counts[refusal.word] += 1
        if self._limit.allows(f"closed, {refusal.word}", self._clock.awake_ms):
            log.warning(
                "closed %s, %s: %s%s",
                address,
                refusal.word,
                refusal.advice,
                detail and f" ({detail})",
                extra={"fields": {"address": str(address), "reason": refusal.word}},
            )

    def tick(self) -> None:
        self._limit.tick(self._clock.awake_ms)
