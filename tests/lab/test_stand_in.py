"""The stand-in reads a client as the original RunGate and M2 did in the recordings."""

from collections import defaultdict

import pytest

from m2sim.lab.stand_in import Header, Login, RunGateReader, is_too_much
from m2sim.lab.stock import ANIMATIONS_MS
from m2sim.protocol import CLASSIC, CM, SM, Ack, FrameReader, frame
from m2sim.protocol.recording import read_recording

LOGIN = frame(CLASSIC.encode_text("**ann/Ann/2/120040918/9"), 1)
RUN = CLASSIC.header(CM.RUN, 7, 0, 2, 0)


def taken(*reads):
    reader = RunGateReader()
    return [message for read in reads for message in reader.feed(read) if message]


@pytest.mark.parametrize(
    ("topic", "kinds"),
    [
        ("bypass-decoy-dialect", {CM.HORSERUN}),
        ("bypass-padded-login", {CM.HORSERUN}),
        ("bypass-broken-header", {CM.HORSERUN}),
        ("decoy-name", {CM.RUN}),
        ("honest-run", {CM.RUN}),
        ("alternate-hit-longhit", {CM.HIT, CM.LONGHIT}),
    ],
)
def test_it_takes_the_login_and_the_actions_that_the_real_server_took(shared, topic, kinds):
    """The real server shows whom it let in by SM_USERNAME, and each action by an ack."""
    reads, answers = defaultdict(list), defaultdict(bytes)
    with (shared / f"data/captures/script_delphi-m2_{topic}.jsonl").open() as lines:
        for segment in read_recording(lines):
            if segment.from_client:
                reads[segment.connection].append(segment.data)
            else:
                answers[segment.connection] += segment.data
    connection = max(answers, key=lambda it: len(answers[it]))
    said = [CLASSIC.unpack(payload) for payload in FrameReader(1 << 16).feed(answers[connection])]
    ack_count = sum(isinstance(message, Ack) for message in said)
    shown = next(it for it in said if not isinstance(it, Ack) and it.ident == SM.USERNAME)
    login, *headers = taken(*reads[connection])
    actions = [header.ident for header in headers if header.ident in ANIMATIONS_MS]
    assert login.character == CLASSIC.decode(shown.body)
    assert (len(actions), set(actions)) == (ack_count, kinds)
    assert ack_count >= 50


@pytest.mark.parametrize(
    ("reads", "run_count"),
    [
        ([b"#2%b!#3%b!" % (RUN, RUN)], 2),
        ([b"#2%b!#2%b!" % (RUN, RUN)], 1),
        ([b"#a%b!#b%b!#0%b!" % (RUN, RUN, RUN)], 2),  # all but digits are one counter
        ([b"#2%b!" % RUN[:15]], 0),
        ([b"#2<<!#2%b!" % RUN], 0),  # a short frame still uses up its counter
        ([b"noise!*#2%b!" % RUN], 1),
        ([b"*", b"#2*%b!" % RUN], 1),
        ([b"*#2*%b!" % RUN], 0),
        ([b"#1%b!" % RUN * 10, b"#2%b!" % RUN], 0),
    ],
)
def test_what_it_drops_and_what_it_forgives(reads, run_count):
    assert taken(LOGIN, *reads).count(Header(7, CM.RUN, 0, 2, 0)) == run_count


def test_a_login_line_with_the_counter_of_a_short_frame_is_dropped_too():
    own = frame(CLASSIC.encode_text("**//eve///Eve//3/120040918/9"), 2)
    assert taken(b"#1<<!" + LOGIN + own) == [Login(b"eve", b"Eve", b"3")]


def test_the_limits_of_one_read():
    reads = b"!" * 150, b"!" * 15 + b"<" * 6985, b"!" * 16 + b"<" * 135, b"<" * 7001
    assert list(map(is_too_much, reads)) == [False, False, True, True]
