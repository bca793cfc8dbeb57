import asyncio
import json
import time
from random import Random

import pytest

from m2sim.client import Client
from m2sim.lab.proxy import LagProxy
from m2sim.lab.transcript import Transcript
from m2sim.protocol import CLASSIC, CM, Message, frame
from m2sim.protocol.dialects import DIALECTS
from m2sim.protocol.recording import Segment, read_recording
from m2sim.protocol.records import user_entry
from m2sim.runtime.child import running
from m2sim.runtime.process import bind
from m2sim.settings.lab import Profile

FAR = ("--set=lab.profiles.far={round_trip_ms=200,split_share=0.5}", "--profile=far")


@pytest.mark.slow
async def test_a_client_plays_through_the_lag_and_decode_reads_the_recording(
    m2sim_server, cli, tmp_path
):
    server, recording = m2sim_server("P..."), tmp_path / "play.jsonl"
    address = f"{server.host}:{server.port}"
    with running(["proxy", address, "--port=0", "--record", recording, *FAR]) as proxy:
        async with await Client.connect(*proxy.addresses["proxy"], "Ann") as ann:
            began_s = time.monotonic()
            assert (await ann.walk(2)).accepted
            assert time.monotonic() - began_s >= 0.195
        assert "unmasked" in proxy.log
        proxy.process.terminate()
        printed = proxy.process.stdout.read()
        assert proxy.process.wait() == 0
    assert "c2s CM_WALK" in printed
    assert "s2c ACK" in printed
    decoded = cli("decode", recording)
    assert (decoded.code, decoded.out) == (0, "dialect: classic\n" + printed)
    assert "that file exists" in cli("proxy", address, "--port=0", "--record", recording).err


async def test_every_byte_passes_in_order_and_each_side_may_end_its_half_first():
    async def answer_after_the_end(reader, writer):
        writer.write((await reader.read())[::-1])
        writer.close()

    seen, sent = [], Random(1).randbytes(600_000)
    async with await asyncio.start_server(answer_after_the_end, "127.0.0.1") as server:
        address, listener = server.sockets[0].getsockname(), bind("127.0.0.1", 0, "--port")
        proxy = LagProxy(address, Profile("bad", 40, 30, 0.5), 1, lambda: seen.append)
        async with proxy.serving(listener):
            reader, writer = await asyncio.open_connection(*listener.getsockname())
            writer.write(sent)
            writer.write_eof()
            assert await reader.read() == sent[::-1]
            writer.close()
    assert b"".join(segment.data for segment in seen if segment.from_client) == sent
    events = [(segment.direction, segment.event) for segment in seen if segment.event]
    assert events == [("c2s", "open"), ("c2s", "fin"), ("s2c", "fin")]


async def test_a_client_of_a_server_that_is_down_is_closed_and_the_cause_is_logged(caplog):
    with bind("127.0.0.1", 0, "--port") as gone:
        address, listener = gone.getsockname(), bind("127.0.0.1", 0, "--port")
    async with LagProxy(address, Profile("lan"), 1, lambda: print).serving(listener):
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        assert await reader.read() == b""
        writer.close()
    assert f"cannot reach 127.0.0.1:{address[1]}" in caplog.text


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
@pytest.mark.parametrize(
    ("ident", "raw", "shown"),
    [
        (CM.IDPASSWORD, b"ann/hunter/2", "ann/***"),
        (CM.IDPASSWORD, b"hunter", "***"),
        (CM.CHANGEPASSWORD, b"ann\thunter1\thunter2", r"ann\t***"),
        (CM.ADDNEWUSER, user_entry("ann", "hunter2"), '"password": "***"'),
        (CM.ADDNEWUSER, user_entry("ann", "hunter2")[:30], '"body": "***"'),
        (31_000, b"hunter2", '"body": "***"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_password_shows_however_it_is_sent(dialect, ident, raw, shown):
    transcript = Transcript(CLASSIC)
    data = frame(dialect.pack(Message(ident, body=dialect.encode(raw))), 1)
    segments = (Segment(0, 1, 7000, "c2s", bytes([byte])) for byte in data)
    text = json.dumps([entry for segment in segments for entry in transcript.read(segment)])
    assert shown in text
    assert "hunter" not in text
    assert b"hunter".hex() not in text


def test_a_real_clients_password_is_noticed_and_masked(shared):
    recording = shared / "data/captures/delphi-client_m2sim_wrong-password.jsonl"
    transcript, segments = Transcript(CLASSIC), read_recording(recording.read_text().splitlines())
    entries = [entry for it in segments if it.connection == 1 for entry in transcript.read(it)]
    logins = [entry["text"] for entry in entries if entry["message"] == "CM_IDPASSWORD"]
    assert transcript.has_seen_password
    assert {text.partition("/")[2] for text in logins} == {"***"}
