import asyncio
import contextlib
import socket
from itertools import pairwise
from unittest.mock import Mock

from m2sim.protocol import link
from m2sim.protocol.link import GM
from m2sim.runtime import process
from m2sim.server.m2 import M2, READ_BYTES
from m2sim.settings.model import Settings
from m2sim.world.world import World
from tests.world.drawn import world_of


def test_a_gates_backlog_is_answered_whole_and_the_loop_turns_in_between():
    m2 = M2(World(world_of(), Settings()), directory=Mock())
    beat, answer = link.pack(GM.CHECKCLIENT), link.pack(GM.CHECKSERVER)
    count = 4 * READ_BYTES // len(beat)
    m2.game.receive = reads = Mock(wraps=m2.game.receive)

    async def play():
        listener = process.bind("127.0.0.1", 0, "m2.port")
        with socket.create_connection(listener.getsockname()) as gate:
            gate.sendall(beat * count)
            gate.setblocking(False)
            heard, reads_by_turn = b"", [0]
            async with m2.serving(listener), asyncio.timeout(20):
                while heard.count(answer) < count:
                    await asyncio.sleep(0)
                    reads_by_turn.append(reads.call_count)
                    with contextlib.suppress(BlockingIOError):
                        heard += gate.recv(1 << 20)
                gate.close()
        return reads_by_turn

    reads_by_turn = process.run(play())
    assert max(after - before for before, after in pairwise(reads_by_turn)) == 1
