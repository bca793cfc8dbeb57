"""A host with no world, as the guard is. Run as a program, it serves the page with two players."""

import asyncio
import socket
import sys
from contextlib import asynccontextmanager

from m2sim import admin
from m2sim.anticheat.evidence import Evidence
from m2sim.discipline import OPERATOR, Discipline, Player
from m2sim.runtime.process import stop_on_signals
from m2sim.settings.loading import load_settings
from m2sim.storage.store import open_store


class PlainHost:
    def __init__(self):
        self.players, self.told = [], {}

    def join(self, name, account="", address="192.0.2.1"):
        id = len(self.players) + 1  # so ids are used again
        self.players.append(Player(id, name, account, bool(account), address, None))
        return self.players[-1]

    def accuse(self, player, reason="speed"):
        evidence = Evidence(0, player.name, reason, True, "", (0, 0), (0, 0), "No.", {}, [], [])
        self.discipline.record(player, evidence)
        self.players.remove(player)

    def online(self):
        return list(self.players)

    def turn_away(self, player, dismissal):
        self.told[player.name] = str(dismissal)
        self.players.remove(player)

    def kick(self, player):
        self.accuse(player, OPERATOR)

    async def render_metrics(self):
        return b""

    def health(self):
        return {"heavy": sorted({"numpy", "numba"} & set(sys.modules))}


@asynccontextmanager
async def plain_host(*settings):
    host, settings = PlainHost(), load_settings(overrides=settings, environ={})
    additions = admin.Additions(host.render_metrics, health=host.health)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        host.port = listener.getsockname()[1]
        async with (
            open_store(settings.storage) as host.store,
            Discipline(host, host.store, settings).running() as host.discipline,
            admin.serving(host.discipline, listener, additions),
        ):
            yield host


async def main():
    async with plain_host() as host:
        host.join("Ann", "smith")
        host.join("<b>Bob")
        stop = stop_on_signals()
        print(f"ready console=127.0.0.1:{host.port}", flush=True)
        await stop.wait()


if __name__ == "__main__":
    asyncio.run(main())
