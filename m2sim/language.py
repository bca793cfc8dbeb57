"""What players are told, in each language. A text stands beside the code that sends it."""

from typing import Literal, NamedTuple

Language = Literal["en", "zh"]


class Text(NamedTuple):
    """Both have the same `{fields}`, and keep a reason's word, such as `speed`, as it is."""

    en: str
    zh: str

    def __call__(self, language: Language, /, **fields: object) -> str:
        return (self.zh if language == "zh" else self.en).format(**fields)
