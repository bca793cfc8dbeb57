"""Why a client is sent away, from the game gate or a login port."""

from m2sim.language import Language, Text

KICKED = Text("Kicked ({reason}). {rule}", "你已被踢下线（{reason}）。{rule}")
BY_OPERATOR = Text("An operator asked for it.", "这是管理员的决定。")
SHUTTING_DOWN = Text("The server is shutting down.", "服务器正在关闭。")
NAME_OWNED = Text(
    "An account owns this name, so it needs a cert. Log in at the LoginGate.",
    "此角色属于某个账号，需要登录凭证，请先登录。",
)


class Dismissal(Exception):
    """`reason` is its word in /metrics. The client gets the text, and the log its English."""

    def __init__(self, reason: str, text: Text, /, **fields: object) -> None:
        super().__init__(text("en", **fields))
        self.reason = reason
        self._text = text
        self._fields = fields

    def words(self, language: Language) -> str:
        return self._text(language, **self._fields)
