"""The recording format, and `m2sim decode` on it."""

import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from m2sim.cli.proxy import _Recorder
from m2sim.lab.transcript import Transcript
from m2sim.protocol import CLASSIC, CM, SM, Message, ProtocolError, frame, link
from m2sim.protocol.recording import Segment, read_recording

LINE = '{"t": 1.5, "conn": 2, "port": 7200, "dir": "s2c", "hex": "232b47442f3121"}'


def decoded(cli, path):
    code, out, _ = cli("decode", "--json", path)
    return code, json.loads(out)["messages"]


def written(tmp_path, segments):
    path = tmp_path / "session.jsonl"
    path.write_text("".join(f"{segment.to_line()}\n" for segment in segments))
    return path


@given(st.binary(), st.sampled_from(["c2s", "s2c"]), st.sampled_from(["", "open", "fin", "reset"]))
def test_a_segment_reads_back(data, direction, event):
    segment = Segment(1.25, 3, 7200, direction, b"" if event else data, event)
    assert list(read_recording(["", segment.to_line(), " \r\n"])) == [segment]


@pytest.mark.parametrize(
    "bad",
    ["{", "[]", "[" * 100_000, LINE[:-9]]
    + [LINE.replace(*change) for change in (("s2c", "up"), ("232", "x32"), ("232", "23"))]
    + [LINE.replace(*change) for change in (("hex", "event"), ("1.5", "NaN"), ("1.5", "9" * 400))],
    ids=range(10),
)
def test_a_bad_line_is_named(bad):
    with pytest.raises(ProtocolError, match="line 2 "):
        list(read_recording([LINE, bad]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_recording_is_read_however_an_editor_saved_it(cli, tmp_path, encoding):
    (tmp_path / "saved").write_bytes(f"\r\n{LINE}\r\n".encode(encoding))
    code, out, _ = cli("decode", tmp_path / "saved")
    assert (code, out.split()[2:]) == (
        0,
        ["1.500", "2", ":7200", "s2c", "ACK", "good=True", "tick=1"],
    )


def test_interleaved_connections_are_read_a_byte_at_a_time(cli, tmp_path):
    items = Message(SM.SENDUSEITEMS, body=b"0/" + CLASSIC.encode(b"sword") + b"/")
    streams = {
        (1, 7100, "c2s"): frame(CLASSIC.pack(Message(CM.QUERYCHR))),  # with no counter
        (2, 7200, "s2c"): b"*" + frame(CLASSIC.pack(items)) + b"#+PWR!*",
        (3, 5000, "c2s"): link.pack_message(1, 0, Message(CM.WALK, ord("!"))),
    }
    pieces = [
        (at, key, data[at : at + 1]) for key, data in streams.items() for at in range(len(data))
    ]
    path = written(tmp_path, (Segment(at, *key, byte) for at, key, byte in sorted(pieces)))
    code, entries = decoded(cli, path)
    assert code == 0
    assert [(entry["t"], entry["conn"], entry["message"]) for entry in entries] == [
        (17, 1, "CM_QUERYCHR"),
        (28, 2, "SM_SENDUSEITEMS"),
        (31, 3, "CM_WALK"),
        (34, 2, "HINT"),
    ]


def test_a_title_above_a_recording_is_named_and_json_beside_frames_is_no_recording(cli):
    assert "line 1 of the recording" in cli("decode", f"# Monday\n{LINE}").err
    assert "ACK" in cli("decode", '{"got": "#+GOOD/1!"}').out


def test_a_stream_that_is_cut_short_is_unreadable(cli, tmp_path):
    path = written(tmp_path, [Segment(0, 1, 7200, "s2c", b"#+GOOD/1!#<<<")])
    code, entries = decoded(cli, path)
    assert (code, [entry["message"] for entry in entries]) == (1, ["ACK", "UNREADABLE"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["nowhere.jsonl"], "nowhere.jsonl: No such file"), (["a.jsonl", "b.jsonl"], "one file")],
)
def test_a_wrong_file_name_is_named(cli, arguments, cause):
    code, _, err = cli("decode", *arguments)
    assert code == 2
    assert cause in err


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file modes")
@pytest.mark.parametrize("was_touched", [False, True])
def test_a_recording_is_its_owners_alone(tmp_path, was_touched):
    path = tmp_path / "play.jsonl"
    if was_touched:
        path.touch(0o644)
    _Recorder(path).close()
    assert path.stat().st_mode & 0o777 == 0o600


def test_the_proxy_masks_a_cert_in_both_directions_unless_asked():
    line, granted = CLASSIC.encode_text("**a/A/7654321/1/9"), Message(SM.SELECTSERVER_OK, 7654321)
    for direction, payload in (("c2s", line), ("s2c", CLASSIC.pack(granted))):
        for show_secrets, cert in ((False, "***"), (True, 7654321)):
            transcript = Transcript(CLASSIC, show_secrets=show_secrets)
            [entry] = transcript.read(Segment(0, 1, 7000, direction, frame(payload)))
            assert entry["cert"] == cert
