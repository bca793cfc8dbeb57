"""Makes other people's text safe for a terminal or a log."""


def one_line(text: str) -> str:
    """Spells out control codes and line breaks. The wide space of Chinese text stays."""
    return "".join(c if c.isprintable() or c == "\u3000" else ascii(c)[1:-1] for c in text)


def indented(text: str) -> str:
    """For a text of several lines: none but the first can pass for a line of our own."""
    return "\n  ".join(map(one_line, text.split("\n")))
