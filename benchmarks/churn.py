"""Memory over 10 minutes of logins and logouts, each under a new name.

python -m benchmarks.churn [MINUTES]
"""

import asyncio
import itertools
import sys
import time

import psutil

from m2sim.client.bots.runner import ClientConfig, run_bot
from m2sim.protocol import CLASSIC
from m2sim.runtime.child import running

CLIENTS, VISIT_S = 100, 1
MAX_GROWTH_MB = 3  # over the second half; the first fills the caches, which are all bounded


async def churn(server, minutes):
    client_config, names = ClientConfig(*server.addresses["gate"], CLASSIC), itertools.count()
    m2 = psutil.Process(server.process.pid)
    end_s, totals_mb = time.monotonic() + minutes * 60, []

    async def visit_again_and_again():
        while time.monotonic() < end_s:
            await run_bot(client_config, "honest", f"p{next(names)}", VISIT_S)

    async def watch():
        for minute in range(1, minutes + 1):
            await asyncio.sleep(60)
            m2_mb, gate_mb = (p.memory_info().rss / 2**20 for p in (m2, *m2.children()))
            print(f"minute {minute}: M2 {m2_mb:.1f} MB, gate {gate_mb:.1f} MB", flush=True)
            totals_mb.append(m2_mb + gate_mb)

    await asyncio.gather(watch(), *(visit_again_and_again() for _ in range(CLIENTS)))
    growth_mb = totals_mb[-1] - totals_mb[(minutes - 1) // 2]
    print(f"{next(names):,} logins; the second half added {growth_mb:.1f} MB")
    return growth_mb <= MAX_GROWTH_MB


def main():
    minutes = int(sys.argv[1]) if sys.argv[1:] else 10
    with running(["serve", "--port=0", "--set=log.level=warning"]) as server:
        sys.exit(0 if asyncio.run(churn(server, minutes)) else "Memory is not flat.")


if __name__ == "__main__":
    main()
