"""Fills numba's cache with every kernel that a server calls. The Dockerfile runs it."""

from m2sim.bundled import DEFAULT_WORLD
from m2sim.formats import load_world
from m2sim.settings import Settings
from m2sim.world.world import World

World(load_world(DEFAULT_WORLD).definition, Settings()).prepare()
