import asyncio
import gc

import pytest

from m2sim.runtime import garbage


@pytest.mark.parametrize(("newcomers", "full_collections"), [(0, 1), (1, 0)])
async def test_all_is_examined_only_for_growth_that_the_load_does_not_explain(
    monkeypatch, newcomers, full_collections
):
    generations, heap = [], {"blocks": 100, "load": 5}
    monkeypatch.setattr(garbage, "YOUNG_EVERY_S", 0)
    monkeypatch.setattr(garbage, "STEPS_BETWEEN_CHECKS", 2)
    monkeypatch.setattr(gc, "freeze", lambda: None)
    monkeypatch.setattr(gc, "collect", lambda generation=2: generations.append(generation))
    monkeypatch.setattr("sys.getallocatedblocks", lambda: heap["blocks"])
    collecting = asyncio.create_task(garbage.collect_in_steps(lambda: heap["load"]))
    await asyncio.sleep(0)
    heap.update(blocks=200, load=5 + newcomers)
    while len(generations) < 10:
        await asyncio.sleep(0)
    collecting.cancel()
    await asyncio.wait([collecting])
    assert generations.count(2) == full_collections
