"""Discipline on the virtual clock, and players for the tests that use a real server."""

import contextlib

from m2sim.server.discipline import M2Discipline
from m2sim.server.login.admission import StoredDirectory
from m2sim.server.login.certs import Certs
from m2sim.storage.store import open_store
from tests.login.stock import Account
from tests.world.drawn import FIELD
from tests.world.scene import Scene


@contextlib.asynccontextmanager
async def disciplined(*settings, envir=None):
    scene = Scene(FIELD, *settings)
    async with open_store(scene.settings.storage, scene.world.query.players) as store:
        scene.store = store
        scene.game.sessions.directory = StoredDirectory(store, Certs(1, int, bool), required=False)
        scene.discipline = M2Discipline(scene.game, lambda: scene.clock.now_ms, store, envir)
        async with scene.discipline.running():
            yield scene


def kick_out(scene, name, by):
    """Log in, and be kicked by an operator. Returns the record."""
    scene.join(name)
    player = next(each for each in scene.discipline.host.online() if each.name == name)
    return scene.discipline.kick(player, by=by)


def teleport(scene, name):
    """Log in, and be kicked. Returns why the connection ended."""
    client = scene.join(name)
    if client.state.is_playing:
        x, y = client.state.cell
        client.state.move((x + 9, y), run=False)
        scene.run(100)
    return client.state.dismissal


def player(server, name):
    """A character of its own account, which has the same name, in the game."""
    account = Account(server, name)
    account.create(name)
    game = account.play(name).enter()
    game.account = account
    return game


def command(game, line):
    game.send(3030, line)
    return game.until(100).text
