"""Fills numba's cache, for the Dockerfile. A server compiles its kernels before it is ready."""

from m2sim.runtime.child import running

with running(["serve", "--port=0", "--no-data"]):
    pass
