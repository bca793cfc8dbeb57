"""The async client, over real sockets."""

import asyncio
import contextlib
import socket

import pytest

from m2sim.client import Client, Disconnected, NavigationError, events
from m2sim.errors import UserError
from tests.world.scene import Scene

QUICK = {"movement.step_ms": 40}


async def connect(server, name="ann", **options):
    return await Client.connect(
        server.host, server.port, name, world=server.world, step_ms=40, **options
    )


async def next_event(client, kind):
    async with asyncio.timeout(20):
        async for event in client.events():
            if isinstance(event, kind):
                return event
    raise AssertionError(f"the connection ended with no {kind.__name__}")


@pytest.mark.parametrize("dialect", ["classic", "openmir2"])
async def test_two_clients_walk_talk_and_see_each_other(m2sim_server, dialect):
    server = m2sim_server("P..#.. P.....", {**QUICK, "protocol.dialect": dialect})
    async with (
        await connect(server, "勇士", dialect=dialect) as ann,
        await connect(server, "bob", dialect=dialect) as bob,
    ):
        assert await ann.run(2) == (True, (2, 0))
        assert await ann.walk(2) == (False, (2, 0))
        assert (await ann.turn(4)).accepted
        await ann.say("hello")
        assert (await next_event(bob, events.Heard)).text == "勇士: hello"
        assert bob.actors[ann.id] == (ann.id, "勇士", (2, 0), 4, 0, True)


async def test_go_to_opens_a_door_and_crosses_slow_ground_without_a_refusal(m2sim_server):
    server = m2sim_server("P.1.SSSSSSSSSSSSSSSSSSSS.", QUICK)
    async with await connect(server) as ann:
        assert await ann.go_to(24, 0) == server.cell_of("ann") == (24, 0)
        assert {verdict.reason for verdict in server.verdicts} == {"accepted"}
        for goal, words in (((99, 0), "outside"), ((0, 0, "moon"), "no map 'moon'")):
            with pytest.raises(NavigationError, match=words):
                await ann.go_to(*goal)


async def test_a_kick_ends_the_event_stream_and_later_actions_give_its_reason(m2sim_server):
    ann = await connect(m2sim_server("P........"))
    with pytest.raises(Disconnected, match="distance"):
        await ann.send_move(8, 0)
    assert isinstance([event async for event in ann.events()][-1], events.Dismissed)
    with pytest.raises(Disconnected, match="distance"):
        await ann.walk(2)


async def test_a_notice_is_confirmed_and_a_wrong_dialect_is_explained(m2sim_server):
    server = m2sim_server("P.", {"login.notice": "Welcome\nBe kind"})
    async with await connect(server) as ann:
        assert (await next_event(ann, events.Heard)).text == "Welcome\nBe kind\n"
    with pytest.raises(Disconnected, match="dialect"):
        await connect(server, dialect="openmir2")


async def test_mistakes_in_connecting_are_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = unused.getsockname()
        with pytest.raises(Disconnected, match="connection refused"):
            await Client.connect(*address, "ann")
        with pytest.raises(UserError, match="slash"):
            await Client.connect(*address, "a/b")


async def test_a_connect_that_is_given_up_leaves_no_connection_behind():
    arrived = asyncio.Queue()
    mute = await asyncio.start_server(lambda *ends: arrived.put_nowait(ends), "127.0.0.1", 0)
    async with mute:
        connecting = asyncio.create_task(Client.connect(*mute.sockets[0].getsockname(), "ann"))
        reader, writer = await arrived.get()
        with contextlib.closing(writer):
            await reader.readuntil(b"!")
            connecting.cancel()
            assert await asyncio.wait_for(reader.read(), 5) == b""


def test_a_move_that_cannot_be_sent_does_not_take_the_next_ones_answer():
    scene = Scene()
    ann = scene.join(at=(5, 5))
    with pytest.raises(TypeError):
        ann.state.move((5.5, 5), run=False)
    assert scene.ask(ann, 6, 5) == "accepted"
    assert (ann.state.confirmed, len(ann.state.unanswered)) == ((6, 5), 0)


def test_the_plugin_places_monsters_moves_players_and_names_mistakes(m2sim_server):
    async def look(server):
        async with await connect(server) as ann:
            wolf = server.spawn_monster(19, 0, "Wolf")
            server.move_player("ann", 10, 0)
            assert (await next_event(ann, events.Appeared)).actor[:2] == (wolf, "Wolf")
            assert ann.cell == server.cell_of("ann") == (10, 0)
            with pytest.raises(UserError, match="no free cell"):
                server.spawn_monster(99, 99)

    asyncio.run(look(m2sim_server("P" + "." * 19)))
    for world, settings, words in (
        ("...", {}, "start point"),
        ("P.. ..", {}, "row 1"),
        ("P", {"login.required": True}, "login.required"),
    ):
        with pytest.raises(UserError, match=words):
            m2sim_server(world, settings)
