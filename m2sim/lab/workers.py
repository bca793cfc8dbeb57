"""Where trials run: in this process, in a pool of processes, or on a Dask cluster.

A trial depends only on its experiment and its plan, so it may run anywhere, and run again.
"""

import contextlib
import logging
import multiprocessing
import pickle
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from dataclasses import replace

from m2sim.definitions import WorldDef
from m2sim.errors import UserError
from m2sim.lab.host import Experiment
from m2sim.lab.plans import Plan
from m2sim.lab.trial import TrialResult, run_trial
from m2sim.terrain import Grid

log = logging.getLogger(__name__)

CONNECT_TIMEOUT_S = 10

Results = Iterator[tuple[int, TrialResult]]  # with each plan's index, in the order of finishing
Workers = Callable[[Experiment, Sequence[Plan]], Results]


def in_this_process(experiment: Experiment, plans: Sequence[Plan]) -> Results:
    return enumerate(run_trial(experiment, plan) for plan in plans)


@contextlib.contextmanager
def process_pool(jobs: int) -> Iterator[Workers]:
    def run(experiment: Experiment, plans: Sequence[Plan]) -> Results:
        packed = _pack(experiment)
        indexes = {pool.submit(_run_packed, packed, plan): n for n, plan in enumerate(plans)}
        return ((indexes[future], future.result()) for future in as_completed(indexes))

    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"))
    try:
        yield run
    except BrokenExecutor:
        raise UserError("a job's process died. If memory ran out, lower --jobs.") from None
    finally:
        pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def dask_cluster(address: str) -> Iterator[Workers]:
    try:
        import distributed
    except ImportError:
        raise UserError(
            "--scheduler needs Dask: run pip install '.[cluster]' in m2sim's source folder."
        ) from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # it logs a lost link's traceback

    def run(experiment: Experiment, plans: Sequence[Plan]) -> Results:
        # Dask computes a task's result again if its workers die. Scattered data would be lost.
        packed = client.submit(bytes, _pack(experiment), pure=False)
        futures = client.map(_run_packed, [packed] * len(plans), plans, pure=False)
        indexes = {future.key: index for index, future in enumerate(futures)}
        for future in distributed.as_completed(futures, loop=client.loop):
            yield indexes[future.key], future.result()

    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise UserError(f"--scheduler {address}: no Dask scheduler answers: {error}") from None
    with client:
        if not client.nthreads():
            log.warning("%s has no workers yet. Waiting for `dask worker %s`.", address, address)
        try:
            yield run
        except (distributed.CancelledError, distributed.KilledWorker, ImportError) as error:
            raise UserError(
                f"--scheduler {address}: the cluster gave up. Check that it still runs, and that "
                f"its scheduler and workers have this version of m2sim. {error}"
            ) from None


def _pack(experiment: Experiment) -> bytes:
    world = experiment.world and replace(experiment.world, load_grid=_PackedMaps(experiment.world))
    return pickle.dumps(experiment._replace(world=world))


def _run_packed(packed: bytes, plan: Plan) -> TrialResult:
    return run_trial(pickle.loads(packed), plan)


class _PackedMaps:
    """A world's terrain, compressed, for a worker that cannot see its folder."""

    def __init__(self, world: WorldDef) -> None:
        self._maps: dict[str, bytes | UserError] = {}
        for map_id in world.maps:
            try:
                grid = world.load_grid(map_id)
                layers = grid.blocked, grid.slow, grid.door_numbers, grid.variant
                self._maps[map_id] = zlib.compress(pickle.dumps(layers), 1)
            except UserError as error:
                self._maps[map_id] = UserError(str(error))

    def __call__(self, map_id: str) -> Grid:
        packed = self._maps.get(map_id, UserError(f"there is no map {map_id!r}."))
        if isinstance(packed, UserError):
            raise packed
        blocked, slow, door_numbers, variant = pickle.loads(zlib.decompress(packed))
        return Grid(blocked, slow=slow, door_numbers=door_numbers, variant=variant)
