import io
import json
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from m2sim.protocol import CLASSIC, CM, OPENMIR2, SM, Message, frame, link
from m2sim.protocol.capture import read_capture
from m2sim.protocol.link import GM
from m2sim.protocol.recording import Segment
from m2sim.protocol.records import user_entry
from tests.protocol.test_vectors import vectors


@pytest.fixture
def piped(cli, monkeypatch):
    def run(data, *options):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return cli("decode", *options)

    return run


def test_pasted_frames_get_named_fields(cli):
    code, out, _ = cli("decode", "#5N\\@J<XHG<<<><<<<!", "12:00:01 got #+GOOD/12*3!")
    assert code == 0
    assert [line.split() for line in out.splitlines()] == [
        ["dialect:", "classic"],
        ["CM_WALK", "x=330", "y=270", "direction=2"],
        ["ACK", "good=True", "tick=123"],
    ]


def test_the_originals_frames_are_read_by_name(shared, cli):
    messages = vectors(shared, "message")
    read = json.loads(cli("decode", "--json", *(v["frame"] for v in messages)).out)["messages"]
    assert [entry["message"] for entry in read] == [v["name"].split()[0] for v in messages]
    assert [entry["max_hand_weight"] for entry in read if "gold" in entry] == [16, 16]
    turn = next(entry for entry in read if entry["message"] == "SM_TURN")
    assert (turn["actor"], turn["appearance"], turn["name"]) == (70002, 100, "半兽人/255")


@pytest.mark.parametrize("dialect", [CLASSIC, OPENMIR2])
@pytest.mark.parametrize("form", [bytes, lambda raw: raw.hex(":").encode() + b"\n"])
def test_a_link_capture_is_read_raw_or_as_hex_in_either_dialect(piped, dialect, form):
    capture = [
        link.pack_open(7, 0, "203.0.113.9"),
        link.pack(GM.DATA, 7, payload=frame(dialect.encode_text("**a/勇士/2/1/9"), 1) + b"\0"),
        link.pack_message(7, 0, Message(CM.WALK, ord("#"))),
        link.pack_frames(7, 0, dialect.farewell("bye")),
    ]
    report = json.loads(piped(form(b"".join(capture)), "--json").out)
    opened, login, walk, told, kicked = report["messages"]
    assert report["dialect"] == dialect.name
    assert opened == {"message": "GM_OPEN", "socket": 7, "slot": 0, "address": "203.0.113.9"}
    assert (login["character"], walk["x"], told["text"]) == ("勇士", 35, "bye")
    assert kicked["message"] == "SM_OUTOFCONNECTION"


def test_the_counter_tells_apart_the_two_meanings_of_ident_100(cli):
    payload = CLASSIC.pack(Message(100, body=CLASSIC.encode_text("\x1b[2J"))).decode()
    out = cli("decode", f"#1{payload}!#{payload}!").out
    assert [line.split()[0] for line in out.splitlines()[1:]] == ["CM_QUERYCHR", "SM_SYSMESSAGE"]
    assert "\x1b" not in out


def secret_payloads(dialect):
    yield dialect.encode_text("**a/A/7654321/120040918/9")
    for ident, recog, raw in [
        (CM.IDPASSWORD, 0, b"ann/7654321"),
        (CM.CHANGEPASSWORD, 0, b"ann\t7654321\t7654321"),
        (CM.ADDNEWUSER, 0, user_entry("ann", "7654321")),
        (CM.UPDATEUSER, 0, user_entry("ann", "7654321")),
        (CM.UPDATEUSER, 0, user_entry("ann", "7654321")[:30]),
        (CM.QUERYCHR, 0, b"ann/7654321"),
        (SM.SELECTSERVER_OK, 7654321, b"10.0.0.1/7100/7654321"),
        (31_000, 0, b"7654321"),
    ]:
        yield dialect.pack(Message(ident, recog, body=dialect.encode(raw)))


@pytest.mark.parametrize("dialect", [CLASSIC, OPENMIR2])
@pytest.mark.parametrize(
    "form",
    [
        bytes,
        lambda payload: frame(payload, 1),
        lambda payload: frame(payload).hex().encode(),
        lambda payload: link.pack_text(7, 0, payload),
        lambda payload: Segment(0, 1, 7000, "c2s", frame(payload)).to_line().encode(),
    ],
    ids=["bare", "frame", "hex", "link", "recording"],
)
def test_passwords_and_certs_show_only_when_asked_for(piped, dialect, form):
    secret = re.compile(f"7654321|{b'7654321'.hex()}")
    for data in map(form, secret_payloads(dialect)):
        for options in (["--dialect", dialect.name], ["--dialect", dialect.name, "--json"]):
            out = piped(data, *options).out
            assert "***" in out and not secret.search(out)
        assert secret.search(piped(data, *options, "--show-secrets").out)


def test_a_frame_that_is_cut_short_is_not_quoted(piped):
    payload = next(secret_payloads(CLASSIC))
    out = piped(b"#1" + payload).out
    assert "*** has no closing" in out and payload[8:16].decode() not in out


def test_unreadable_parts_are_shown_among_the_rest(piped):
    frames = [frame(CLASSIC.pack(Message(ident))) for ident in (9999, SM.WALK, SM.DISAPPEAR)]
    code, out, _ = piped(b"".join(frames) + b"#short!#<<<<")
    names = [line.split()[0] for line in out.splitlines()[1:]]
    assert names == ["UNKNOWN", "UNREADABLE", "SM_DISAPPEAR", "UNREADABLE", "UNREADABLE"]
    assert code == 1


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (b"\n", [], "nothing to decode"),
        (b"55aa5", [], "odd number"),
        (b"\xd4\xc3\xb2\xa1\2\0", [], "pcap"),
        (b"#+GD/1!", ["--dialect", "crystal"], "classic or openmir2"),
    ],
)
def test_a_mistake_is_named(piped, data, options, cause):
    code, _, err = piped(data, *options)
    assert code == 2
    assert cause in err


@given(st.sampled_from([*CM, *SM]), st.binary(max_size=70))
def test_any_body_gives_one_entry_that_json_can_hold(ident, body):
    [entry] = read_capture(link.pack_message(1, 0, Message(ident, body=body))).entries
    assert json.loads(json.dumps(entry))["ident"] == ident
