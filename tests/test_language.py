"""All that players are told exists in both languages."""

import ast
import re
from pathlib import Path
from string import Formatter

import pytest

from m2sim.lab.site import SimulatedClient
from m2sim.language import Text
from m2sim.protocol import CLASSIC, frame
from m2sim.protocol.text import unsendable
from tests.world.scene import Scene

ROOT = Path(__file__).parents[1]
# What stays as it is in any language: a reason's word or a setting in brackets, and a command.
KEPT = re.compile(r"(?<=[(（])[a-z_.]+(?=[)）])|@[a-z]+")


def every_text():
    """Each `Text(english, chinese)` in the source, wherever it stands."""
    for path in (*(ROOT / "m2sim").rglob("*.py"), *(ROOT / "gate").rglob("*.py")):
        source = path.read_text("utf-8")
        if re.search(r"from m2sim.language import .*\bText\b", source):
            for node in ast.walk(ast.parse(source)):
                is_text = isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Text"
                if is_text and not isinstance(node.args[0], ast.Starred):  # joined from others
                    yield Text(*map(ast.literal_eval, node.args))


def fields(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name is not None}


def test_both_languages_have_the_same_fields_and_words_and_fit_the_wire():
    texts = list(every_text())
    assert len(texts) > 50
    for text in texts:
        assert fields(text.en) == fields(text.zh), text
        assert set(KEPT.findall(text.en)) <= set(KEPT.findall(text.zh)), text
        assert text.en.isascii(), text
        assert not unsendable(text.zh), text
        assert re.search("[一-龥]", text.zh) or not re.search(
            "[a-z]", re.sub("{.*?}", "", text.en)
        ), text


def no_room(scene):
    return [scene.join(name) for name in "abcdefg"][-1]


def jump(scene):
    ann = scene.join()
    ann.state.move((30, 30), run=False)
    return ann


def second_login(scene):
    return [scene.join(), scene.join()][0]


def noise(scene):
    ann = scene.join()
    ann.up.write(b"GET / HTTP/1.1")
    return ann


def long_name(scene):
    return SimulatedClient(scene, "n" * 40)


def large_frame(scene):
    ann = scene.join()
    ann.up.write(frame(CLASSIC.encode(bytes(20_000))))
    return ann


@pytest.mark.parametrize(
    ("provoke", "words"),
    [
        (no_room, []),
        (second_login, []),
        (long_name, []),
        (jump, ["distance"]),
        (noise, ["garbage"]),
        (large_frame, ["frame_size"]),
    ],
)
def test_a_chinese_player_is_sent_away_with_no_english_but_the_reasons_word(provoke, words):
    scene = Scene("...\n...", "protocol.language=zh")
    client = provoke(scene)
    scene.run(500)
    assert re.search("[一-龥]", client.state.dismissal)
    assert re.findall("[A-Za-z_]{2,}", client.state.dismissal) == words
