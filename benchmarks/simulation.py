"""M2's CPU without sockets: the game server on a virtual clock, and a gate that discards all.

python -m benchmarks.simulation
"""

import gc
import logging
import tempfile
import time
from pathlib import Path
from random import Random

from m2sim.bench.field import Field, side_for
from m2sim.definitions import Place
from m2sim.formats.world import load_world
from m2sim.protocol import CLASSIC, CM, Message, frame, link
from m2sim.protocol.records import cell_recog
from m2sim.server.directory import GuestDirectory
from m2sim.server.game_server import GameServer
from m2sim.settings.model import Settings
from m2sim.terrain.directions import ahead
from m2sim.world.queries import Mode
from m2sim.world.world import World

TICK_MS, STEP_MS = 5, 600
TARGET_CORES = 0.5


class NullGate:
    def write(self, data):
        pass

    def get_write_buffer_size(self):
        return 0


class Crowd:
    def __init__(self, field):
        with tempfile.TemporaryDirectory() as folder:
            self.world = World(load_world(field.write(Path(folder))).definition, Settings())
            self.game = GameServer(self.world, GuestDirectory())
            self.gate = self.game.connect(NullGate(), "gate", 0)
            for number in range(1, field.players + 1):
                line = frame(CLASSIC.encode_text(f"**a/p{number}/2/120040918/9")) + b"\0"
                hello = link.pack_open(number, 0, "") + link.pack(link.GM.DATA, number, 0, 0, line)
                self.game.receive(self.gate, hello, 0)
        self.random = Random(1)
        self.headings = {player.id: 3 for player in self.world.query.players()}
        self.now_ms = 0
        gc.freeze()

    def run(self, seconds):
        """The share of a core that the game server took."""
        players, spent_s = list(self.headings), 0
        for _ in range(seconds * 1000 // TICK_MS):
            self.now_ms += TICK_MS
            turn = players[self.now_ms % STEP_MS // TICK_MS :: STEP_MS // TICK_MS]
            moves = b"".join(map(self._move, turn))
            started_s = time.process_time()
            self.game.receive(self.gate, moves, self.now_ms)
            self.game.tick(self.now_ms)
            spent_s += time.process_time() - started_s
        return spent_s / seconds

    def _move(self, player_id):
        player = self.world.query.player(player_id)
        target = ahead(player.cell, self.headings[player.id])
        while self._is_taken(Place(player.map, target)) and self.random.random() < 0.9:
            self.headings[player.id] = self.random.randrange(8)
            target = ahead(player.cell, self.headings[player.id])
        target = target if min(target) >= 0 else player.cell
        return link.pack_message(player.id, 0, Message(CM.WALK, cell_recog(*target)))

    def _is_taken(self, place):
        return self.world.query.is_solid(place) or self.world.query.occupant(place)


def main():
    logging.disable(logging.WARNING)
    for players in (1000, 3000):
        side, cores = side_for(players, 20_000, 20 * players / 3000), {}
        for monsters in (0, 20_000):
            crowd = Crowd(Field(players, monsters, side))
            crowd.run(3)
            cores[monsters] = crowd.run(10)
        modes = crowd.world.query.stats().monsters
        print(
            f"{players:,} walking players on {side}x{side}: {cores[0]:.2f} cores alone, "
            f"{cores[20_000]:.2f} with 20,000 monsters, which so take "
            f"{cores[20_000] - cores[0]:.2f} (target {TARGET_CORES}); "
            f"{modes[Mode.ASTAR] + modes[Mode.STRAIGHT]:,} in pursuit, "
            f"{modes[Mode.SWINGING]:,} swinging"
        )


if __name__ == "__main__":
    main()
