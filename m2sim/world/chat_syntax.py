"""How a line of chat is read: its mark, and whom a whisper may be for."""

from itertools import accumulate, dropwhile, takewhile

from m2sim.names import MAX_NAME_CHARACTERS

MAX_SPEECH_CHARACTERS = 200

WHISPER, COMMAND, SHOUT, GROUP, GUILD = "/", "@", "!", "!!", "!~"

# A Chinese input method types these for the marks' keys. Some give 、 for the slash.
_TO_ASCII = str.maketrans("／∕╱、＠﹫！﹗～", "////@@!!~")
_QUOTES = '"“”＂'


def split_mark(line: str) -> tuple[str, str]:
    """The mark, which is empty for speech, and the rest.

    Words that were not meant for all must never be said aloud, so their marks also count after
    spaces and in full width.
    """
    visible = "".join(dropwhile(lambda c: c.isspace() or not c.isprintable(), line))
    for mark in (WHISPER, COMMAND, GROUP, GUILD):
        if visible[: len(mark)].translate(_TO_ASCII) == mark:
            return mark, visible[len(mark) : MAX_SPEECH_CHARACTERS]
    mark = SHOUT if line.startswith(SHOUT) else ""
    return mark, line[len(mark) : MAX_SPEECH_CHARACTERS]


def read_whisper(line: str) -> tuple[str, str, list[str]]:
    """The name, the text, and the other names that the sender may have meant.

    A guest's name may hold spaces, so `Bob Lee secret` is for Bob or for Bob Lee. The name is
    the first word, or what stands in quotes. If another reading names anyone, do not deliver it.
    """
    line = line.lstrip()
    joined = accumulate(line.split(), "{} {}".format)
    starts = list(takewhile(lambda start: len(start) <= MAX_NAME_CHARACTERS, joined))
    match [index for index, c in enumerate(line) if c in _QUOTES]:
        case [0, end, *_]:
            return line[1:end], line[end + 1 :].lstrip(), starts
    name, text = [*line.split(maxsplit=1), "", ""][:2]
    return name, text, starts[1:]
