"""A drawn world behind the real client, gate and M2 code, for tests that need the wire too."""

from random import Random

from m2sim.client import events as heard
from m2sim.definitions import Place, WorldDef
from m2sim.lab.cluster import SimulatedCluster
from m2sim.lab.profiles import LAN
from m2sim.lab.site import SimulatedClient
from m2sim.settings.loading import load_settings
from m2sim.world import commands, events
from tests.server import raw
from tests.world.drawn import FIELD, world_of


class Scene(SimulatedCluster):
    def __init__(self, drawing=FIELD, *settings, seed=0, **world):
        definition = drawing if isinstance(drawing, WorldDef) else world_of(drawing, **world)
        super().__init__(definition, load_settings(overrides=settings, environ={}), Random(seed))
        self.happened = []
        self.game.observers.append(lambda now, command, events: self.happened.extend(events))

    def join(self, name="ann", at=None, map="a", profile=LAN):
        if at:
            self.game.sessions.directory.remember(name, Place(map, at))
        client = SimulatedClient(self, name, profile)
        self.run(2 * profile.round_trip_ms + 2 * profile.jitter_ms + 60)
        return client

    def run(self, ms):
        self.clock.run(ms)

    def ask(self, client, x, y, run=False):
        """Send one move, wait a step, and give the verdict."""
        client.state.move((x, y), run=run)
        self.run(600)
        return self.verdicts(client)[-1]

    def act(self, client, ident, direction, cell=None):
        client.state.act(ident, cell or client.state.cell, direction)
        self.run(600)
        return self.verdicts(client)[-1]

    def verdicts(self, client):
        found = []
        for event in self.happened:
            if isinstance(event, events.Answered) and event.name == client.name:
                found.append(event.verdict.value)
            elif isinstance(event, events.Accused) and event.evidence.player == client.name:
                found += [f"kick:{event.evidence.reason}"] * event.evidence.kicked
        return found

    def kicks(self, client):
        return [verdict for verdict in self.verdicts(client) if verdict.startswith("kick")]

    def player(self, client):
        return self.world._players.named(client.name)

    def instance(self, map="a"):
        return self.world._maps.open(map)

    def spawn(self, x, y, kind="Wolf", map="a", target=0):
        self.submit(commands.SpawnMonster(kind, map, x, y, target))
        id = next(e.monster for e in reversed(self.happened) if isinstance(e, events.Spawned))
        return self.instance(map).occupancy.by_id[id]

    def mode(self, monster):
        return self.world.query.pursuit(monster.id).mode.name

    def trail(self, monster, ms):
        """Each cell that it stands on over that time, with its mode on getting there."""
        trail = [(monster.cell, None)]
        for _ in range(ms // 50):
            self.run(50)
            if monster.cell != trail[-1][0]:
                trail.append((monster.cell, self.mode(monster)))
        return trail

    def sees_the_truth(self, client):
        """Stops the world for a moment, so that all broadcasts have arrived."""
        self.m2.is_ticking = False
        self.run(300)
        self.m2.is_ticking = True
        me = self.player(client)
        truth = {
            actor.id: (actor.name, actor.cell)
            for actor in me.map.occupancy.actors.values()
            if actor.id != me.id
            and max(abs(actor.cell[0] - me.cell[0]), abs(actor.cell[1] - me.cell[1])) <= 12
        }
        view = {actor.id: (actor.name, actor.cell) for actor in client.state.view.actors.values()}
        return view == truth and (client.state.map, client.state.cell) == me.place


def of_kind(client, kind):
    return [event for event in client.events if isinstance(event, kind)]


def last_words(client):
    return of_kind(client, heard.Heard)[-1].text


def tap(client):
    """A list that fills with what the client is sent from now on, read without m2sim's help."""
    frames, unfinished, receive = [], bytearray(), client.state.receive

    def listen(data):
        unfinished.extend(data)
        *whole, unfinished[:] = bytes(unfinished).split(b"!")
        frames.extend(raw.read_frame(frame + b"!") for frame in whole)
        return receive(data)

    client.state.receive = listen
    return frames
