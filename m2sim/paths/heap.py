"""A binary heap in an array, for kernels. numba's heapq allocates, and is several times slower."""

import numpy as np
from numpy.typing import NDArray

from m2sim.runtime.jit import jit

Heap = NDArray[np.int64]  # rows of a key and an item; the caller keeps the size


def new(capacity: int) -> Heap:
    return np.empty((capacity, 2), np.int64)


@jit(inline=True)
def push(heap: Heap, size: int, key: int, item: int) -> int:
    """Returns the new size."""
    hole = size
    while hole > 0 and heap[(hole - 1) >> 1, 0] > key:
        parent = (hole - 1) >> 1
        heap[hole, 0], heap[hole, 1] = heap[parent, 0], heap[parent, 1]
        hole = parent
    heap[hole, 0], heap[hole, 1] = key, item
    return size + 1


@jit(inline=True)
def pop(heap: Heap, size: int) -> tuple[int, int]:
    """The item with the least key, and the new size."""
    least, size = heap[0, 1], size - 1
    hole, child, key = 0, 1, heap[size, 0]
    while child < size:
        child += heap[child + 1, 0] < heap[child, 0]
        if heap[child, 0] >= key:
            break
        heap[hole, 0], heap[hole, 1] = heap[child, 0], heap[child, 1]
        hole, child = child, 2 * child + 1
    heap[hole, 0], heap[hole, 1] = key, heap[size, 1]
    return least, size
