"""A kernel that is first compiled in play holds up a tick, and every player with it."""

import asyncio

import pytest

from m2sim.client.bots.runner import ClientConfig, run_bot
from m2sim.protocol import CLASSIC


@pytest.mark.slow
async def test_play_compiles_no_kernel_that_the_image_lacks(image, launch, tmp_path):
    server = launch("m2sim", "serve", "--port=0", env=image.environment, cwd=tmp_path)
    await server.ready()
    client_config = ClientConfig(*server.addresses["gate"], CLASSIC)
    await asyncio.gather(
        *(run_bot(client_config, "honest", f"bot{n}", seconds=3) for n in range(20))
    )
    assert image.kernels_compiled_since_the_build() == []
