"""All that players are told exists in both languages."""

import ast
import re
from pathlib import Path
from string import Formatter

from m2sim.language import Text
from m2sim.protocol.text import unsendable

ROOT = Path(__file__).parents[1]
# What stays as it is in any language: a reason's word or a setting in brackets, and a command.
KEPT = re.compile(r"(?<=[(（])[a-z_.]+(?=[)）])|@[a-z]+")


def every_text():
    """Each `Text(english, chinese)` in the source, wherever it stands."""
    for path in (*(ROOT / "m2sim").rglob("*.py"), *(ROOT / "gate").rglob("*.py")):
        source = path.read_text("utf-8")
        if re.search(r"from m2sim.language import .*\bText\b", source):
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Text":
                    yield Text(*map(ast.literal_eval, node.args))


def fields(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name is not None}


def test_both_languages_have_the_same_fields_and_words_and_fit_the_wire():
    texts = list(every_text())
    assert len(texts) > 50
    for text in texts:
        assert fields(text.en) == fields(text.zh), text
        assert set(KEPT.findall(text.en)) == set(KEPT.findall(text.zh)), text
        assert text.en.isascii(), text
        assert not unsendable(text.zh), text
        assert re.search("[一-龥]", text.zh) or not re.search(
            "[a-z]", re.sub("{.*?}", "", text.en)
        ), text
