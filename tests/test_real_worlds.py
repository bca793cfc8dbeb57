"""Real packs and real maps, played in virtual time."""

import shutil
from random import Random

import numpy as np
import pytest

from m2sim.client.bots.behaviours import KINDS, Bot, StockBot
from m2sim.formats import load_map
from m2sim.formats.world import load_world
from m2sim.lab.cluster import SimulatedCluster
from m2sim.lab.invariants import Invariants
from m2sim.lab.profiles import PROFILES
from m2sim.lab.site import SimulatedClient
from m2sim.paths import DistanceTable
from m2sim.settings.loading import load_settings
from m2sim.world.commands import Relocate
from m2sim.world.queries import Mode
from tests.client.walking import Traveller, finish, travel

CAVE_MOUTH = (151, 362)


def cave_world(pack, folder, monsters):
    (folder / "Map").mkdir()
    (folder / "Envir").mkdir()
    shutil.copy(pack("mirserver-1.76") / "Mir200/Map/D001.map", folder / "Map")
    (folder / "Envir/MapInfo.txt").write_text("[D001 Cave]\n")
    (folder / "Envir/StartPoint.txt").write_text("D001 {} {}\n".format(*CAVE_MOUTH))
    (folder / "Envir/MonGen.txt").write_text(
        "D001 {} {} Orc 30 {} 1\n".format(*CAVE_MOUTH, monsters)
    )
    return folder


def cluster_for(folder, *overrides):
    settings = load_settings(overrides=overrides, environ={})
    cluster = SimulatedCluster(load_world(folder).definition, settings, Random(1))
    return cluster, Invariants(cluster, 500)


def client_on(cluster, invariants, name, profile=PROFILES["lan"]):
    client = SimulatedClient(cluster, name, profile)
    client.on_event = lambda event: (
        hasattr(event, "accepted") and invariants.answer_arrived(client, accepted=event.accepted)
    )
    return client


def disagreements(cluster, invariants, clients):
    cluster.m2.is_ticking = False
    cluster.clock.run(300)
    cluster.m2.is_ticking = True
    for client in clients:
        invariants.check_agreement(client)
    return invariants.broken


@pytest.mark.slow
def test_50_bots_play_a_minute_among_200_monsters_and_only_the_cheats_are_kicked(pack, tmp_path):
    cluster, invariants = cluster_for(cave_world(pack, tmp_path, 200))
    honest = [client_on(cluster, invariants, f"h{n}", PROFILES["broadband"]) for n in range(50)]
    cheats = {kind: client_on(cluster, invariants, kind) for kind in ("speed", "teleport", "wall")}
    for number, client in enumerate(honest):
        client.bot = (Bot, StockBot)[number % 2](client.state, Random(number))
    for kind, client in cheats.items():
        client.bot = KINDS[kind](client.state, Random(kind), 600)
    cluster.clock.run(60_000)
    modes = cluster.world.query.stats().monsters
    for client in honest:
        client.bot = None
    cluster.clock.run(3000)

    assert sum(modes.values()) > 150  # the bots kill those who stand and fight
    assert modes[Mode.ASTAR] + modes[Mode.STRAIGHT] + modes[Mode.SWINGING] > 100
    assert [client.state.dismissal for client in honest] == [None] * 50
    assert [client.state.dismissal.split(".")[0] for client in cheats.values()] == [
        "Kicked (speed)",
        "Kicked (distance)",
        "Kicked (continuity)",
    ]
    assert disagreements(cluster, invariants, honest) == []


@pytest.mark.slow
def test_100_bots_sent_across_a_cave_at_once_arrive_or_name_who_blocks_them(pack, tmp_path):
    cluster, invariants = cluster_for(cave_world(pack, tmp_path, 0))
    grid = load_map(tmp_path / "Map/D001.map")
    table = DistanceTable(grid, {CAVE_MOUTH: 0}, corner_cutting=True)
    far = [
        (x, y)
        for y, x in np.argwhere(~grid.blocked).tolist()
        if (table.steps_from((x, y)) or 0) > 200
    ]
    clients = [client_on(cluster, invariants, f"b{n}") for n in range(100)]
    cluster.clock.run(100)
    goals = Random(1).sample(far, 100)
    trips = [
        Traveller(cluster, client, *goal, "D001")
        for client, goal in zip(clients, goals, strict=True)
    ]
    finish(cluster, *trips)

    failures = [trip.outcome for trip in trips if trip.outcome != "arrived"]
    assert all(failure.blocker for failure in failures)
    assert len(failures) <= 5
    assert disagreements(cluster, invariants, clients) == []


def test_a_client_goes_through_three_portals_of_a_real_pack_and_back(pack):
    # Monsters that notice would surround a traveller who does not fight; these only wander.
    cluster, invariants = cluster_for(pack("mirserver-1.76"), "monsters.sight=0")
    ann = client_on(cluster, invariants, "ann")
    cluster.clock.run(100)
    world = cluster.world.definition
    cluster.submit(Relocate(ann.state.id, "D001", *CAVE_MOUTH))
    cluster.clock.run(100)
    for there in ("D002", "D003", "E001", "D003", "D002", "D001"):
        landing = next(
            p.target
            for p in world.portals
            if (p.source.map, p.target.map) == (ann.state.map, there)
        )
        assert travel(cluster, ann, *landing.cell, there).outcome == "arrived"
        assert ann.state.map == there
        assert disagreements(cluster, invariants, [ann]) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mirserver-1.76", "mirbeta-MirServer", "mir2-release-en"])
def test_each_real_pack_serves_unedited_and_is_never_written_to(pack, serve, cli, name):
    folder = pack(name)
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    server = serve("--world", folder)
    address = "{}:{}".format(*server.addresses["gate"])
    outcome = cli("bot", address, "--world", folder, "--seconds=0.1", "--honest=1", "--json")
    assert outcome.code == 0
    assert '"accepted": 1' in outcome.out
    assert len(server.log.splitlines()) < 30
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before
