"""What players say, and who hears it."""

import pytest

from m2sim.client import UnsendableText
from m2sim.definitions import Place
from m2sim.lab.site import SimulatedClient
from m2sim.world import landmark_cache
from m2sim.world.chat_commands import REASONS
from m2sim.world.events import Spoke, Told, Verdict, Whispered
from tests.server.raw import decode
from tests.world.drawn import FIELD, field_with, happened, simulate
from tests.world.scene import Scene, tap

RED, GREEN = 0x38FF, 0xFFDB
WIDE = field_with((), size=120)


def lines(frames):
    """The ident, colour and text of each line."""
    chat = (frame for frame in frames if frame.ident in (40, 100, 103, 104))
    return [(frame.ident, frame.x, decode(frame.body).decode("gbk")) for frame in chat]


def say(text, *settings, flags=None):
    """What is heard by Ann, who says it; by Bob beside her; and by Cat on another map."""
    scene = Scene({"a": FIELD, "b": FIELD}, *settings, flags={"a": flags or {}})
    players = scene.join("Ann"), scene.join("Bob"), scene.join("Cat", at=(5, 5), map="b")
    heard = [tap(player) for player in players]
    players[0].state.say(text)
    scene.run(200)
    return [lines(frames) for frames in heard]


def reply(simulation, player, text):
    player.say(text)
    simulation.advance(500)
    return happened(simulation, Told)[-1].text


@pytest.mark.parametrize("text", ["/Cat 你好 there", "/cat   你好 there", "/CAT\u3000你好 there"])
def test_a_whisper_reaches_one_player_on_any_map(text):
    assert say(text) == [[], [], [(103, 0xFFFC, "Ann=> 你好 there")]]


@pytest.mark.parametrize(
    ("text", "flag", "cause"),
    [
        ("/Dan secret", "", "Dan is not online"),
        ("/Bob", "", "To whisper"),
        ("/", "", "To whisper"),
        ("!", "", "To shout"),
        ("!!secret", "", "no groups"),
        ("!~secret", "", "no guilds"),
        ("@secret", "", "no command @secret"),
        ("hello", "NOCHAT", "Nobody may talk"),
        ("/Bob hello", "NOCHAT", "Nobody may talk"),
        ("!hello", "NOCHAT", "Nobody may talk"),
        ("!hello", "QUIZ", "Nobody may shout"),
    ],
)
def test_a_refused_line_reaches_nobody_and_its_speaker_is_told_in_red(text, flag, cause):
    [(ident, colour, words)], *others = say(text, flags={flag: ""})
    assert (ident, colour, others) == (100, RED, [[], []])
    assert cause in words


@pytest.mark.parametrize("space", ["", " ", "\u3000", "\t", "\x7f ", " " * 201])
def test_private_words_are_never_said_aloud(space):
    simulation = simulate()
    ann, bob = simulation.join("Ann"), simulation.join("Bob")
    for mark in "/／、":
        ann.say(f"{space}{mark}Bob secret")
    assert [it.listener for it in happened(simulation, Whispered)] == [bob.id] * 3
    for line, answer in [("@where", "You are"), ("＠where", "You are"), ("！！secret", "groups")]:
        assert answer in reply(simulation, ann, space + line)
    assert not happened(simulation, Spoke)


@pytest.mark.parametrize(
    ("online", "line", "listener"),
    [
        (["Bob", "Bob Lee"], "/Bob Lee secret", None),
        (["Bob", "Bob Lee"], "/bob\u3000 LEE secret", None),
        (["Bob", "Bob Lee Jr"], "/Bob Lee Jr secret", None),
        (["Bob my"], "/Bob my secret", None),  # who lies in wait for what is said to Bob
        (["Bob", '"Bob"'], '/"Bob" secret', None),
        (["Bob", "Bob Lee"], '/"Bob Lee" secret', "Bob Lee"),
        (["Bob", "Bob Lee"], "/“Bob Lee”secret", "Bob Lee"),
        (["Bob", "Bob secret"], '/"Bob" secret', "Bob"),
        (["Bob", "Bob Lee"], "/Bob secret", "Bob"),
    ],
)
def test_a_whisper_reaches_the_player_who_was_meant_or_nobody(online, line, listener):
    simulation = simulate()
    names = {simulation.join(name).id: name for name in online}
    simulation.join("Ann").say(line)
    whispers = [(names[it.listener], it.text) for it in happened(simulation, Whispered)]
    told = ["in quotes" in it.text for it in happened(simulation, Told)]
    assert (whispers, told) == (([(listener, "secret")], []) if listener else ([], [True]))


def test_a_whisper_for_someone_who_has_just_left_reaches_nobody():
    simulation = simulate()
    simulation.join("Bob")
    simulation.join("Bob Lee").leave()
    assert "may be for Bob Lee" in reply(simulation, simulation.join("Ann"), "/Bob Lee secret")
    assert not happened(simulation, Whispered)


def test_quiz_maps_allow_speech_and_silent_maps_allow_commands():
    assert say("hello", flags={"QUIZ": ""})[1] == [(40, 0xFF00, "Ann: hello")]
    assert say("@where", flags={"NOCHAT": ""})[0] == [(100, GREEN, "You are at 1,1 on map a (A).")]


def test_replies_follow_the_language():
    assert say("!~hi", "protocol.language=zh")[0] == [(100, RED, "本服没有行会，这句话无人收到。")]


def test_a_shout_carries_49_cells_once_in_10_seconds():
    scene = Scene(WIDE)
    ann, near, far = scene.join(), scene.join("near", at=(50, 50)), scene.join("far", at=(51, 1))
    own, near, far = tap(ann), tap(near), tap(far)
    for text, wait_ms in (("!one", 7000), ("!two", 3000), ("!three", 200)):
        ann.state.say(text)
        scene.run(wait_ms)
    assert lines(near) == [(40, 0x9700, "(!)ann: one"), (40, 0x9700, "(!)ann: three")]
    assert {frame.recog for frame in near} == {0}
    assert lines(own)[1] == (100, RED, "You can shout again in 3 s.")
    assert not far


@pytest.mark.parametrize("start", ["", "!", "/Bob "])
def test_a_spammer_under_new_names_neither_swamps_a_listener_nor_drowns_a_friend(start):
    scene = Scene()
    ann, bob = scene.join("Ann"), scene.join("Bob")
    scene.run(3000)
    heard = tap(bob)
    for number in range(400):
        spammer = SimulatedClient(scene, f"spam{number}")
        scene.run(5)
        for _ in range(5):
            spammer.state.say(start + "吵" * 200)
        if number == 300:
            ann.state.say(start + "still here")
        spammer.hang_up()
    scene.run(200)
    texts = [text for _, _, text in lines(heard)]
    assert 20 < len(texts) <= 50 + 10 * 2.2 + 1  # of 2,000 lines in 2.2 s
    assert sum(text.endswith("still here") for text in texts) == 1


def test_a_whisper_that_is_not_passed_on_is_reported():
    simulation = simulate()
    simulation.join("Bob")
    for number in range(51):
        simulation.join(f"p{number}").say("/Bob hi")
    assert len(happened(simulation, Whispered)) == 50
    assert "Bob is hearing too much" in happened(simulation, Told)[-1].text


def test_everyone_in_a_crowd_hears_everyone_greet():
    simulation = simulate()
    crowd = [simulation.join(f"p{number}") for number in range(40)]
    for player in crowd:
        player.say("hello")
    assert [len(line.viewers) for line in happened(simulation, Spoke)] == [40] * 40


def test_help_lists_1500_landmarks_in_short_pages():
    names = [f"place-{number}" for number in range(1500)]
    simulation = simulate(landmarks=dict.fromkeys(names, Place("a", (5, 5))))
    ann = simulation.join("Ann")
    pages = [reply(simulation, ann, "@help")]
    while "For more, say " in pages[-1]:
        pages.append(reply(simulation, ann, pages[-1].partition("For more, say ")[2]))
    assert max(map(len, pages)) < 200
    assert {word.strip("@.") for page in pages for word in page.split()} >= set(names)
    assert reply(simulation, ann, "@help 99999") == pages[-1]


def test_no_name_in_the_worlds_files_makes_a_reply_long():
    scene = Scene(landmarks={"长" * 4000: Place("a", (5, 5))})
    ann = scene.join()
    heard = tap(ann)
    for text in ("@help", "@help 2", "@" + "x" * 2000, "/" + "x" * 150 + " hi"):
        ann.state.say(text)
    scene.run(200)
    assert [len(text) <= 300 for _, _, text in lines(heard)] == [True] * 4


def test_more_landmarks_than_fit_in_memory_are_measured_in_turn(monkeypatch):
    monkeypatch.setattr(landmark_cache, "MAX_CELLS", 2 * 60 * 60)
    simulation = simulate(landmarks={f"at{x}": Place("a", (x, 1)) for x in range(3, 9)})
    ann = simulation.join("Ann")
    for x in (3, 4, 5, 6, 5):
        ann.say(f"@at{x}")
    first, second, third, fourth, again = (told.text for told in happened(simulation, Told))
    assert [first, second, third] == [f"at{x} is {x - 1} steps away." for x in (3, 4, 5)]
    assert ("busy" in fourth, again) == (True, third)
    simulation.advance(500)
    for x in (6, 3, 8):
        assert reply(simulation, ann, f"@at{x}") == f"at{x} is {x - 1} steps away."


def test_why_has_words_for_every_refusal():
    assert set(Verdict) - set(REASONS) == {Verdict.ACCEPTED, Verdict.OPERATOR}


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("en", "Your walk to 2,1 was refused: occupied. Someone stood in the way."),
        ("zh", "你的行走（2,1）被拒绝：occupied。有人或怪物挡住了去路。"),
    ],
)
def test_why_gives_the_reasons_word_and_explains_it(language, expected):
    simulation = simulate(settings={"protocol.language": language})
    ann, _ = simulation.join("Ann"), simulation.join("Bob", at=(2, 1))
    ann.walk(2)
    assert reply(simulation, ann, "@why") == expected


@pytest.mark.parametrize(("text", "named"), [("good game 😀", "'😀'"), ("Größe", "'ö'.*'ß'")])
def test_our_client_refuses_a_line_that_gbk_cannot_carry(text, named):
    scene = Scene()
    ann = scene.join()
    heard = tap(ann)
    with pytest.raises(UnsendableText, match=named):
        ann.state.say(text)
    scene.run(200)
    assert not heard
