"""What real clients sent to the login ports gets the answers that the original servers give."""

from collections import defaultdict
from contextlib import ExitStack

import pytest

from m2sim.protocol import CLASSIC, OPENMIR2, FrameReader
from m2sim.protocol.recording import read_recording
from tests.login.rig import login_ports
from tests.login.stock import Account, Line

PORTS = {7000: "login", 7100: "select"}


def exchanges_in(shared, name):
    """Each request: its connection, port and payload, and the recorded answer if there was one."""
    readers, found, latest = defaultdict(lambda: FrameReader(4096)), [], {}
    with (shared / "data" / "captures" / f"{name}.jsonl").open() as lines:
        for segment in (each for each in read_recording(lines) if each.port in PORTS):
            for payload in readers[segment.connection, segment.direction].feed(segment.data):
                if segment.from_client:
                    latest[segment.connection] = [segment.connection, segment.port, payload, None]
                    found.append(latest[segment.connection])
                else:
                    latest[segment.connection][3] = payload
    return found


def replay(rig, exchanges, dialect):
    """Our answers. Each request goes byte for byte, but for the cert, which must be ours."""
    lines, certs = {}, {}
    with ExitStack() as connections:
        for connection, port, payload, _ in exchanges:
            if connection not in lines:
                line = Line(rig.addresses[PORTS[port]], dialect.name)
                lines[connection] = connections.enter_context(line)
            request = dialect.unpack(payload)
            if request.ident in (2001, 100):
                account = dialect.decode_text(request.body).partition("/")[0]
            if request.ident == 100:
                body = dialect.encode_text(f"{account}/{certs[account]}")
                payload = dialect.pack(request._replace(body=body))
            lines[connection].socket.sendall(b"#1%b!" % payload)
            answer = lines[connection].read()
            if answer.ident == 530:
                certs[account] = answer.recog
            yield answer


def shape(message, text):
    """Without what is each server's own: its name, address and certs, and characters' levels."""
    fields = text.split("/")
    listed = [name.removeprefix("*") for name in fields[::5]] if message.ident == 520 else None
    recog = message.ident != 530 and message.recog
    return message.ident, recog, message.param, message.tag, message.series, len(fields), listed


def test_the_delphi_client_gets_what_the_original_servers_gave_it(shared):
    # The original drops a request that follows another too soon, and the client then repeats it.
    answered = [it for it in exchanges_in(shared, "delphi-client_delphi-m2_walk") if it[3]]
    theirs = [CLASSIC.unpack(answer) for *_, answer in answered]
    assert {message.ident for message in theirs} >= {504, 529, 530, 520, 521, 525}
    with login_ports("login.register_at_first_login=false") as rig:
        ours = [shape(said, said.text) for said in replay(rig, answered, CLASSIC)]
    assert ours == [shape(message, CLASSIC.decode_text(message.body)) for message in theirs]


@pytest.mark.parametrize(
    ("name", "idents"),
    [
        ("botsrv_m2sim_stuck-on-2002", [504]),
        ("botsrv_m2sim-patched_register-and-walk", [504, 529, 530, 520, 521, 520, 525]),
        ("delphi-client_m2sim_realpack", [504, 529, 530, 520, 521, 520, 525]),
    ],
)
def test_a_recorded_new_account_is_made(shared, name, idents):
    dialect = OPENMIR2 if name.startswith("botsrv") else CLASSIC
    settings = "login.register_at_first_login=false", f"protocol.dialect={dialect.name}"
    with login_ports(*settings) as rig:
        assert [said.ident for said in replay(rig, exchanges_in(shared, name), dialect)] == idents


def test_a_recorded_password_change_and_deletion_take_effect(shared):
    # Neither got an answer then, so the player went on with the old password and the character.
    change, *rest = exchanges_in(shared, "delphi-client_m2sim_door-and-logout")
    with login_ports() as rig:
        Account(rig, "bob1", "pass1")
        idents = [said.ident for said in replay(rig, [*rest, change, rest[0]], CLASSIC)]
    assert idents == [529, 530, 520, 521, 520, 525, 520, 523, 526, 506, 503]
