"""The real gate and M2 on a hand-set clock, for the client of `raw`."""

from collections import deque

from m2sim.formats.world import load_world
from m2sim.protocol import CLASSIC
from m2sim.relay import TICK_MS, Relay
from m2sim.server.directory import GuestDirectory
from m2sim.server.game_server import GameServer
from m2sim.server.verdict_log import VerdictLog
from m2sim.settings.loading import load_settings
from m2sim.world.commands import SpawnMonster
from m2sim.world.world import World
from tests.server.raw import RawClient, read_frame


class End:
    """What is written to it waits in `unread`."""

    def __init__(self):
        self.unread, self.is_closed = deque(), False
        self.write = self.unread.append

    def close(self):
        self.is_closed = True

    def get_write_buffer_size(self):
        return 0


class WiredServer:
    def __init__(self, folder, *overrides):
        settings = load_settings(overrides=overrides, environ={})
        self.now_ms, self._log, self._up, self._down = 0, VerdictLog(), End(), End()
        self._game = GameServer(World(load_world(folder).definition, settings), GuestDirectory())
        self._game.observers.append(self._log.observe)
        self._link = self._game.connect(self._down, "gate", 0)
        self.gate = Relay(settings.gate, CLASSIC)
        self.gate.link_opened(self._up, 0)

    @property
    def verdicts(self):
        return self._log.latest

    def spawn_monster(self, x, y):
        self._game.submit(SpawnMonster("Monster", "test", x, y), self.now_ms)

    def run(self, ms):
        for _ in range(ms // 20):
            self.now_ms += 20
            while self._up.unread:
                self._game.receive(self._link, self._up.unread.popleft(), self.now_ms)
            self._game.tick(self.now_ms)
            while self._down.unread:
                self.gate.link_data(self._down.unread.popleft(), self.now_ms)
            if self.now_ms % TICK_MS == 0:
                self.gate.tick(self.now_ms)

    async def enter(self, name):
        return await WiredClient(self).log_in(name)


class WiredClient(RawClient):
    """Time passes while it waits to read."""

    def __init__(self, server):
        self._server, self._end, self._received = server, End(), b""
        self._at_gate = server.gate.client_opened(self._end, "127.0.0.1", server.now_ms)

    def send(self, data):
        self._server.gate.client_data(self._at_gate, data, self._server.now_ms)

    def hang_up(self):
        self._server.gate.client_closed(self._at_gate)

    async def read(self):
        deadline_ms = self._server.now_ms + 20_000
        while b"!" not in self._received:
            if self._end.unread:
                self._received += self._end.unread.popleft()
            elif self._end.is_closed:
                return None
            elif self._server.now_ms > deadline_ms:
                raise TimeoutError
            else:
                self._server.run(20)
        frame, _, self._received = self._received.partition(b"!")
        return read_frame(frame + b"!")
