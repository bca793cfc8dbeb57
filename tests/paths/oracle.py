"""scipy's Dijkstra as the judge, over a graph built without the product's table of exits."""

import itertools

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from m2sim.terrain import Grid


def random_grid(rng, *, slow=0.15, doors=0.03, largest=45):
    shape = rng.integers(1, largest, 2)
    blocked = rng.random(shape) < rng.choice([0.03, 0.15, 0.3, 0.45])
    for _ in range(rng.integers(5)):
        y, x = rng.integers(shape)
        height, width = rng.permutation([1, 25])
        blocked[y : y + height, x : x + width] = True
    blocked[tuple(rng.integers(shape))] = False
    numbers = rng.integers(1, 9, shape) * (rng.random(shape) < doors)
    numbers.flat[np.argmin(blocked)] = 0
    return Grid(blocked, slow=rng.random(shape) < slow, door_numbers=numbers)


def free_cells(grid, rng, count):
    return [(x, y) for y, x in rng.choice(np.argwhere(~grid.solid), count).tolist()]


class Oracle:
    """The grid as it is now. `avoid` holds cells that block a step, but not a corner."""

    def __init__(self, grid, corner_cutting, *, directions=8, avoid=(), through_doors=False):
        self.width = grid.width
        free = np.pad(~(grid.blocked if through_doors else grid.solid), 1)
        self.enterable = enterable = free.copy()
        for x, y in avoid:
            enterable[y + 1, x + 1] = False
        ys, xs = np.nonzero(free)
        edges = []
        for dx, dy in itertools.product((-1, 0, 1), repeat=2):
            if not (dx or dy) or (dx and dy and directions == 4):
                continue
            legal = enterable[ys + dy, xs + dx]
            if not corner_cutting:
                legal &= free[ys, xs + dx] & free[ys + dy, xs]
            x, y = xs[legal] - 1, ys[legal] - 1
            cost = (14 if dx and dy else 10) + 5 * grid.slow[y + dy, x + dx]
            edges.append((cost, y * self.width + x, (y + dy) * self.width + x + dx))
        cost, origin, target = np.concatenate(edges, axis=1).astype(np.int32)
        self.graph = csr_array((cost, (origin, target)), shape=(grid.solid.size,) * 2)

    def costs_from(self, cell):
        """Indexed `[y, x]`; infinite where there is no route."""
        costs = dijkstra(self.graph, indices=cell[1] * self.width + cell[0])
        return costs.reshape(-1, self.width)

    def price(self, cells):
        """The cost of following `cells`, every step of which must be legal."""
        numbers = [y * self.width + x for x, y in cells]
        if len(numbers) == 1:
            return 0
        costs = self.graph[numbers[:-1], numbers[1:]]
        assert costs.all(), f"an illegal step in {cells}"
        return costs.sum()


def ends_for(oracle, costs, goal):
    """The cells where a route to `goal` may end, with their costs."""
    x, y = goal
    ys, xs = np.indices(costs.shape)
    rings = np.maximum(abs(xs - x), abs(ys - y))
    for radius in [0] if oracle.enterable[y + 1, x + 1] else range(1, 6):
        if found := np.argwhere((rings == radius) & (costs < np.inf)).tolist():
            return {(x, y): costs[y, x] for y, x in found}
    return {}


def shake(grid, rng, keep):
    """Moves some doors, and raises or removes some walls. `keep` is a cell to leave free."""
    for door in grid.doors:
        if keep not in door.cells:
            grid.set_door(door, is_open=rng.random() < 0.5)
    cells = map(tuple, rng.integers((grid.width, grid.height), size=(4, 2)).tolist())
    grid.set_blocked(set(cells) - {keep}, blocked=rng.random() < 0.5)
