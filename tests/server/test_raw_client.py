"""Each verdict and both chases, through the gate and M2, as seen by an independent client."""

import asyncio
from itertools import pairwise

import pytest

from m2sim.formats.drawing import write_world
from tests.server.raw import RUN, SPELL, TURN, WALK, RawClient, decode, packet
from tests.server.wired import WiredServer

OPEN = "P" + "." * 59


@pytest.fixture
def wired(tmp_path):
    return lambda drawing, *settings: WiredServer(write_world(drawing, tmp_path), *settings)


def kicked_for(reason, outcome):
    return outcome[0] == "kick" and reason in outcome[1]


async def test_entry_messages_come_in_the_order_that_the_stock_client_needs(wired):
    ann = await wired("... .P.").enter("勇士甲")
    new_map, logon, title, name, ability = ann.entry
    assert [said.ident for said in ann.entry] == [51, 50, 54, 42, 52]
    assert (new_map.x, new_map.y) == (logon.x, logon.y) == (1, 1)
    assert new_map.recog == logon.recog == name.recog
    texts = [decode(said.body).decode("gbk") for said in (new_map, title, name)]
    assert texts == ["test", "Test", "勇士甲"]
    assert len(decode(ability.body)) == 50


async def test_each_rollback_beside_the_move_that_is_accepted(wired):
    server = wired("P#.. .... P... ....", "movement.step_ms=20")
    ann, bob = await server.enter("ann"), await server.enter("bob")
    for move in ((WALK, 1, 0), (RUN, 2, 0), (RUN, 0, 2), (WALK, 0, 0), (TURN, 3, 3)):
        assert await ann.ask(*move) == ("rollback", 0, 0)
    assert await ann.ask(WALK, 3, 0) == ("rollback", 0, 0)  # a step on from the refused 2,0
    assert await ann.ask(RUN, 0, 1) == await ann.ask(RUN, 2, 1) == "good"
    reasons = [verdict.reason for verdict in server.verdicts]
    assert reasons == ["blocked", "blocked", "occupied", *["stale"] * 3, *["accepted"] * 2]
    assert [(await bob.read()).ident for _ in range(3)] == [10, 11, 13]
    ann.send(packet(9999) + packet(SPELL) + packet(TURN, 2, 1))
    assert [await ann.read(), await ann.read()] == ["+FAIL", "+GOOD"]


async def test_each_jump_is_kicked_but_the_run_most_like_it_is_not(wired):
    server = wired("P.... ..... .....")
    for ident, target, reason in (
        (RUN, (2, 2), None),  # 4 cells away, by Manhattan distance
        (WALK, (2, 2), "distance"),
        (RUN, (2, 0), None),
        (WALK, (2, 0), "continuity"),
        (RUN, (2, 1), "continuity"),
        (RUN, (4, 0), "distance"),
    ):
        client = await server.enter(f"p{len(server.verdicts)}")
        outcome = await client.ask(ident, *target)
        assert kicked_for(reason, outcome) if reason else outcome == "good"
        if not reason:
            client.hang_up()


async def test_a_burst_is_kicked_for_speed_unless_a_silence_explains_it(wired):
    server = wired(f"{OPEN} {OPEN}")
    lagged, cheat = await server.enter("lagged"), await server.enter("cheat")
    cheat.send(b"".join(packet(WALK, x, 1) for x in range(1, 8)))
    while (outcome := await cheat.outcome())[0] != "kick":
        pass
    assert kicked_for("speed", outcome)
    server.run(3000)
    lagged.send(b"".join(packet(WALK, x, 0) for x in range(1, 8)))
    assert [await lagged.outcome() for _ in range(7)] == ["good"] * 5 + [("rollback", 5, 0)] * 2
    assert server.verdicts[-1].reason == "overflow"


@pytest.mark.slow
async def test_split_frames_change_nothing_and_garbage_closes_only_its_sender(m2sim_server):
    server = m2sim_server(OPEN)
    ann, bob = await RawClient.enter(server, "ann"), await RawClient.enter(server, "bob")
    bob.send(b"GET / HTTP/1.1\r\n\r\n")
    assert (await bob.outcome())[0] == "kick"
    while (await ann.read()).ident != 30:
        pass
    for byte in packet(WALK, 1, 0):
        ann.send(bytes([byte]))
        await asyncio.sleep(0.002)
    assert await ann.outcome() == "good"


async def steps_of_a_monster(server, cell):
    ann = await server.enter("ann")
    server.spawn_monster(*cell)
    cells = [cell]
    while True:
        try:
            said = await ann.read()
        except TimeoutError:
            return cells, "stands"
        if said.ident == 14:
            return cells, "swings"
        cells += [(said.x, said.y)] * (said.ident == 11)


def wall_at(x):
    """The player is at 0,2, and a wall 3 cells long stands across the way."""
    walled = "." * x + "#" + "." * (13 - x)
    return " ".join(["." * 14, walled, "P" + walled[1:], walled, "." * 14])


async def test_a_monster_that_reaches_10_cells_goes_round_the_wall(wired):
    server = wired(wall_at(9))
    cells, end = await steps_of_a_monster(server, (12, 2))
    assert cells[:3] == [(12, 2), (11, 2), (10, 2)]
    assert {y for x, y in cells if x == 9} <= {0, 4}
    assert all(max(abs(a[0] - b[0]), abs(a[1] - b[1])) == 1 for a, b in pairwise(cells))
    assert (end, cells[-1][0]) == ("swings", 1)


async def test_a_monster_stopped_at_11_cells_does_not(wired):
    server = wired(wall_at(10))
    assert await steps_of_a_monster(server, (12, 2)) == ([(12, 2), (11, 2)], "stands")
