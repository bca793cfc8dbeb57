"""What players are told, in each language. A text stands beside the code that sends it."""

from typing import Literal, NamedTuple

Language = Literal["en", "zh"]


class Cause(str):
    """An error's message, which operators read in English and players in their own language."""

    zh: str


class Text(NamedTuple):
    """Both have the same `{fields}`, and keep a reason's word, such as `speed`, as it is."""

    en: str
    zh: str

    def __call__(self, language: Language, /, **fields: object) -> str:
        """A field may be an error, which is translated too if it was raised with a `cause`."""
        if language == "en":
            return self.en.format(**fields)
        return self.zh.format(**{name: _in_chinese(value) for name, value in fields.items()})

    def cause(self, **fields: object) -> Cause:
        cause = Cause(self("en", **fields))
        cause.zh = self("zh", **fields)
        return cause


def _in_chinese(value: object) -> object:
    message = value.args[0] if isinstance(value, Exception) and value.args else value
    return message.zh if isinstance(message, Cause) else value
