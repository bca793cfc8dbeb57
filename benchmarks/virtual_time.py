"""How many times faster than real time a `Simulation` runs a player and a chasing monster.

python -m benchmarks.virtual_time
"""

import itertools
import sys
import time

from m2sim.simulation import Simulation

TARGET = 1000
HOUR_MS, STEP_MS, SIDE = 3_600_000, 600, 14


def main():
    simulation = Simulation("\n".join(["P" + "." * 19] + ["." * 20] * 19))
    ann, wolf = simulation.join("Ann"), simulation.spawn_monster(8, 8)
    round_a_square = itertools.cycle([2] * SIDE + [4] * SIDE + [6] * SIDE + [0] * SIDE)
    simulation.advance(2000)  # compiles the kernels
    started_s, chased_steps = time.process_time(), 0
    for direction in itertools.islice(round_a_square, HOUR_MS // STEP_MS):
        ann.walk(direction)
        simulation.advance(STEP_MS)
        chased_steps += simulation.monster(wolf).mode in ("astar", "straight", "swinging")
    speed = HOUR_MS / 1000 / (time.process_time() - started_s)
    chased = chased_steps * STEP_MS / HOUR_MS
    print(f"{speed:,.0f} times real time (target {TARGET:,}); chased for {chased:.0%} of the hour")
    sys.exit(speed < TARGET)


if __name__ == "__main__":
    main()
