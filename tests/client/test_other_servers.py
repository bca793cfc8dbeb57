"""What other servers do to a client, played by stand-ins that we script."""

import asyncio
import struct
import time
from contextlib import asynccontextmanager

import pytest

from m2sim.client import Client, Disconnected, UnsendableText, events, log_in, wire
from m2sim.client.state import ClientState
from m2sim.protocol import CLASSIC, CM, OPENMIR2, SM, Message, ProtocolError, frame
from tests.server.raw import decode, encode

ME, OTHER = 7, 8
LOOK = bytes(8)


def said(ident, recog=0, x=0, y=0, series=0, *parts, dialect=CLASSIC):
    body = b"".join(map(dialect.encode, parts))
    return frame(dialect.pack(Message(ident, recog, x, y, series, body)))


def entry(own_id=ME, dialect=CLASSIC):
    arrival = said(SM.NEWMAP, own_id, 10, 10, 0, b"0", dialect=dialect)
    return arrival + said(SM.ABILITY, dialect=dialect)


def playing(dialect=CLASSIC):
    sent = []
    state = ClientState(sent.append, dialect)
    state.receive(entry(dialect=dialect))
    return state, sent


@pytest.mark.parametrize(
    "ident", [SM.BACKSTEP, SM.RUSH, SM.SPACEMOVE_SHOW, SM.SPACEMOVE_SHOW2, SM.TURN, SM.ALIVE]
)
def test_the_player_goes_where_the_server_puts_them(ident):
    state, _ = playing()
    assert state.receive(said(ident, ME, 11, 10, 6, LOOK)) == [events.Displaced((11, 10))]
    assert (state.cell, state.confirmed, state.facing) == ((11, 10), (11, 10), 6)
    assert not state.view.actors


@pytest.mark.parametrize("ident", [SM.RUSHKUNG, SM.WALK, SM.RUN, SM.SPACEMOVE_HIDE, SM.STRUCK])
def test_other_messages_about_the_player_move_nobody(ident):
    state, _ = playing()
    assert state.receive(said(ident, ME, 11, 10, 6, LOOK)) == []
    assert (state.cell, state.view.actors) == ((10, 10), {})


def test_a_move_that_crosses_a_push_is_refused_and_leaves_the_player_where_pushed():
    state, _ = playing()
    state.move((11, 10), run=False)
    happened = state.receive(said(SM.BACKSTEP, ME, 9, 10, 2, LOOK) + b"#+FAIL/1!")
    assert happened == [((9, 10),), (False, (9, 10))]
    assert state.cell == (9, 10)


def test_a_teleport_is_followed_and_what_comes_in_its_middle_is_stale():
    state, _ = playing()
    state.receive(said(SM.TURN, OTHER, 12, 12, 0, LOOK))
    happened = state.receive(
        said(SM.SPACEMOVE_HIDE, ME)
        + said(SM.CLEAROBJECTS)
        + said(SM.WALK, OTHER, 13, 12, 2, LOOK)
        + said(SM.CHANGEMAP, ME, 300, 200, 0, b"3")
        + said(SM.SPACEMOVE_SHOW, ME, 300, 200, 4, LOOK)
    )
    assert happened == [events.MapEntered("3", (300, 200))]
    assert (state.cell, state.facing, state.view.actors) == ((300, 200), 4, {})


def test_others_are_followed_as_they_emerge_are_pushed_teleport_and_burrow():
    state, _ = playing()
    zombie = struct.pack("<BBHI", 41, 0, 50, 0)
    for data, expected in (
        (said(SM.DIGUP, OTHER, 12, 12, 0, zombie + bytes(8)), [("", (12, 12))]),
        (said(SM.USERNAME, OTHER, 255, 0, 0, b"Zombie"), [("Zombie", (12, 12))]),
        (said(SM.BACKSTEP, OTHER, 13, 12, 6, zombie), [("Zombie", (13, 12))]),
        (said(SM.RUSHKUNG, OTHER, 14, 12, 2, zombie), [("Zombie", (13, 12))]),
        (said(SM.SPACEMOVE_HIDE, OTHER), []),
        (said(SM.SPACEMOVE_SHOW, OTHER, 5, 5, 0, zombie, b"Zombie/255"), [("Zombie", (5, 5))]),
        (said(SM.DIGDOWN, OTHER, 5, 5), []),
    ):
        state.receive(data)
        assert [(actor.name, cell) for cell, actor in state.view.blockers().items()] == expected


def test_an_engines_own_frames_answer_nothing_and_probes_are_echoed():
    state, sent = playing()
    state.move((11, 10), run=False)
    sent.clear()
    odd = b"#+PWR!#=DIG!#+ULNG!#(engine 3.0)!" + said(SM.WALK, OTHER) + b"#+GO*OD/5!"
    assert state.receive(odd) == [(True, (11, 10))]
    assert sent == [b"*"]


def test_a_server_that_speaks_something_else_is_still_noticed_before_entry():
    with pytest.raises(ProtocolError):
        ClientState(print, CLASSIC).receive(b"#+LNG!#(engine 3.0)!")


def test_on_openmir2_a_neighbours_refusal_does_not_cost_the_player_their_place():
    state, _ = playing(OPENMIR2)
    state.move((11, 10), run=False)
    state.receive(said(SM.MOVEFAIL, ME, 10, 10, 2, LOOK, dialect=OPENMIR2) + b"#+GD/1!")
    assert (state.cell, state.confirmed) == ((11, 10), (11, 10))


@asynccontextmanager
async def stand_in(answer):
    """`answer(payload, port)` gives the bytes for each frame. Yields the port."""

    async def serve(reader, writer):
        try:
            while True:
                writer.write(answer((await reader.readuntil(b"!"))[2:-1], port))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        yield port


def is_login(payload):
    return decode(payload[:16]).startswith(b"**")


def reconnect(port):
    return said(SM.RECONNECT, 0, 0, 0, 0, b"127.0.0.1/%d" % port)


@pytest.fixture
def quick_redial(monkeypatch):
    monkeypatch.setattr(wire, "REDIAL_S", 0.01)


async def test_a_hand_over_repeats_the_login_line_and_play_goes_on(quick_redial):
    logins = []

    def server(own_id, on_move):
        def answer(payload, _):
            logins.extend([payload] * is_login(payload))
            return entry(own_id) if is_login(payload) else on_move

        return stand_in(answer)

    async with (
        server(99, b"#+GOOD/1!") as second,
        server(ME, reconnect(second) + b"#+GOOD/1!#<<") as first,
        await Client.connect("127.0.0.1", first, "Ann", account="ann", cert=5, step_ms=1) as ann,
    ):
        assert await ann.walk(2) == (False, (10, 10))
        assert await ann.send_move(10, 11) == (True, (10, 11))
        assert (ann.id, logins) == (99, [encode(b"**ann/Ann/5/120040918/9")] * 2)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda _, port: reconnect(port), "6 times in a row"),
        (lambda *_: said(SM.RECONNECT, 0, 0, 0, 0, b"nowhere"), "not an address"),
    ],
)
async def test_a_hand_over_that_leads_nowhere_is_named(quick_redial, answer, cause):
    async with stand_in(answer) as port:
        with pytest.raises(Disconnected, match=cause):
            await Client.connect("127.0.0.1", port, "Ann")


async def test_a_new_character_waits_out_the_originals_second():
    listed_s = []

    def original(payload, port):
        if is_login(payload):
            return entry() + frame(CLASSIC.pack(Message(SM.SENDUSEITEMS, body=b"0/<<<</")))
        ident, address = CLASSIC.unpack(payload).ident, b"127.0.0.1/%d" % port
        if ident == CM.QUERYCHR:
            listed_s.append(time.monotonic())
        is_early = ident == CM.NEWCHR and time.monotonic() - listed_s[-1] <= 1
        reply, text = {
            CM.IDPASSWORD: (SM.PASSOK_SELECTSERVER, b"real/1/"),
            CM.SELECTSERVER: (SM.SELECTSERVER_OK, address + b"/2"),
            CM.QUERYCHR: (SM.QUERYCHR, b""),
            CM.NEWCHR: (SM.NEWCHR_FAIL if is_early else SM.NEWCHR_SUCCESS, b""),
            CM.SELCHR: (SM.STARTPLAY, address),
        }[ident]
        return said(reply, 0, 0, 0, 0, text)

    async with stand_in(original) as port:
        async with await log_in("127.0.0.1", port, "Ann", account="ann", password="pass") as ann:
            assert ann.cell == (10, 10)
        with pytest.raises(UnsendableText, match="the name holds 'ö'"):
            await log_in("127.0.0.1", port, "Jörg", account="ann", password="pass")
        with pytest.raises(UnsendableText, match="the name holds 'ö'"):
            await Client.connect("127.0.0.1", port, "Jörg")
