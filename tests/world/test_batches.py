"""A batch of actions is only a quicker way to do each in turn."""

from collections import defaultdict
from random import Random

import pytest

from m2sim.definitions import MonsterKind, Place, Portal, Spawn
from m2sim.settings.loading import settings_from_values
from m2sim.terrain.directions import ahead
from m2sim.world import events
from m2sim.world.commands import Act, ActBatch, Join, Tick, Verb
from m2sim.world.events import UpdateKind
from m2sim.world.world import World
from tests.world.drawn import FIELD, world_of

ROOM = """
    ..........
    ...#..SS..
    ...#......
    ..........
"""
VERBS = [Verb.WALK] * 5 + [Verb.RUN] * 4 + [Verb.TURN, Verb.HIT, Verb.SIT]


def crowded_world(kick):
    definition = world_of(
        {"a": ROOM, "b": ROOM},
        flags={"b": {"RUNHUMAN": ""}},
        portals=[Portal(Place(a, (5, 2)), Place(b, (8, 3))) for a, b in ("ab", "ba")],
        spawns=[Spawn(Place("a", (2, 2)), MonsterKind("Hen", hp=10), 3, 5, respawn_ms=1000)],
    )
    return World(definition, settings_from_values({"anticheat.kick": kick}))


def answers_by_player(happened):
    answers = defaultdict(list)
    for event in happened:
        if isinstance(event, events.Answered | events.Entered | events.Left):
            answers[event.player].append(event)
    return answers


@pytest.mark.parametrize("kick", [True, False])
def test_actions_that_arrive_together_get_the_verdicts_that_they_would_get_one_by_one(kick):
    together, singly, random = crowded_world(kick), crowded_world(kick), Random(1)
    verdicts = set()
    for now_ms in range(0, 90_000, 150):
        for id in range(1, 25):
            if not together.query.player(id):
                for world in (together, singly):
                    world.handle(Join(id, f"p{id}"), now_ms)
        acts = []
        for player in random.choices([*together.query.players()], k=random.randrange(16)):
            verb, direction = random.choice(VERBS), random.randrange(8)
            length = {Verb.WALK: 1, Verb.RUN: 2}.get(verb, 0) + 3 * (random.random() < 0.02)
            acts.append(Act(player.id, verb, *ahead(player.cell, direction, length), direction))
        batched = together.handle(ActBatch(acts), now_ms) + together.handle(Tick(), now_ms)
        commands = [*(ActBatch([act]) for act in acts), Tick()]
        single = [event for command in commands for event in singly.handle(command, now_ms)]
        assert answers_by_player(batched) == answers_by_player(single)
        assert not any(isinstance(event, events.Crashed) for event in batched)
        verdicts |= {event.verdict for event in batched if isinstance(event, events.Answered)}
    assert verdicts >= {"accepted", "blocked", "occupied", "stale"}


@pytest.mark.parametrize("verb", Verb)
@pytest.mark.parametrize("target", [(9, 9), (10, 9), (20, 9)], ids=["here", "next", "far"])
def test_no_kind_of_action_is_answered_before_a_step_that_came_earlier(verb, target):
    world = World(world_of(FIELD), settings_from_values({}))
    world.handle(Join(1, "ann", map="a", x=5, y=5), 0)
    world.handle(Join(2, "bob", map="a", x=9, y=9), 0)
    happened = world.handle(ActBatch([Act(1, Verb.WALK, 6, 5), Act(2, verb, *target)]), 0)
    verdicts = [it for it in happened if isinstance(it, events.Answered | events.Accused)]
    assert [it.player for it in verdicts] == [1, 2]


def test_a_batch_with_more_updates_than_the_kernel_has_room_for_loses_none():
    world = World(world_of(FIELD), settings_from_values({}))
    cells = [(x, y) for x in range(20, 44, 2) for y in range(20, 44)]
    cells += [(x, y) for x in range(0, 58, 2) for y in range(18)]
    for id, (x, y) in enumerate(cells, 1):
        world.handle(Join(id, f"p{id}", map="a", x=x, y=y), 0)
    acts = [Act(id, Verb.WALK, x + 1, y) for id, (x, y) in enumerate(cells, 1)]
    happened = world.handle(ActBatch(acts), 0)
    parts = [event.updates for event in happened if isinstance(event, events.VisibilityUpdates)]
    walkers = [row[1] for part in parts for row in part.tolist() if row[0] == UpdateKind.WALK]
    answered = [event.player for event in happened if isinstance(event, events.Answered)]
    assert len(parts) > 1
    assert walkers == answered == [act.player for act in acts]
