"""Times the page with 1,000 moving actors, and with a search of a million cells.

python -m benchmarks.console_frames
"""

import statistics
import tempfile
import time
from pathlib import Path
from random import Random

import psutil

from m2sim.formats.drawing import write_world
from m2sim.runtime.child import running
from tests.console.browser import WIDE, Console, chromium

SIDE, MONSTERS, PLAYERS, SECONDS = 500, 900, 100, 8

# Reading a pixel back makes the canvas finish its work, which it would otherwise put off.
MEASURE = f"""new Promise((done) => {{
    const [gaps, draws, context] = [[], [], map.getContext("2d")];
    const start = performance.now();
    let last;
    requestAnimationFrame(function count(now) {{
        if (last) gaps.push(now - last);
        last = now;
        if (now - start < {SECONDS * 1000}) return requestAnimationFrame(count);
        for (let i = 0; i < 100; i++) {{
            const before = performance.now();
            stage.draw(before);
            context.getImageData(0, 0, 1, 1);
            draws.push(performance.now() - before);
        }}
        done([gaps, draws, [...session.actors].length]);
    }});
}})"""
WATCH_HOLDS = """() => {
    window.longest = { frame: 0, answer: 0 };
    let last = performance.now();
    requestAnimationFrame(function count(now) {
        [longest.frame, last] = [Math.max(longest.frame, now - last), now];
        requestAnimationFrame(count);
    });
    new PerformanceObserver((list) => {
        for (const it of list.getEntries().filter(({ name }) => name.endsWith("/api/status")))
            longest.answer = Math.max(longest.answer, it.responseStart - it.requestStart);
    }).observe({ type: "resource" });
    setInterval(() => fetch("/api/status"), 20);
}"""


def drawing():
    """Players start all over the map, with monsters round them, so that everyone moves."""
    random = Random(1)
    rows = [random.choices(".#", (12, 1), k=SIDE) for _ in range(SIDE)]
    for player in range(PLAYERS):
        x, y = 25 + 50 * (player % 10), 25 + 50 * (player // 10)
        rows[y][x] = "P"
        for dx in random.sample(range(-11, 12), MONSTERS // PLAYERS):
            rows[y + random.choice((-9, -5, 5, 9))][x + dx] = "M"
    return "\n".join(map("".join, rows))


def cpu_percent(console, server):
    process = psutil.Process(server.process.pid)
    process.cpu_percent()
    console.page.wait_for_timeout(SECONDS * 1000)
    return process.cpu_percent()


def crowd():
    with (
        tempfile.TemporaryDirectory() as folder,
        running(["serve", "--port=0", "--world", write_world(drawing(), Path(folder))]) as server,
        chromium() as browser,
    ):
        console = Console(browser.new_page(viewport=WIDE)).open(server)
        bots = {"kind": "honest", "count": PLAYERS}
        console.page.request.post(console.page.url.partition("#")[0] + "api/bots", data=bots)
        console["census"].get_by_text(f"{PLAYERS} players").wait_for()
        for view, move in {"whole map": "fit()", "close up": "closeIn([225, 225])"}.items():
            console.evaluate(f"session.camera.{move}")
            gaps, draws, actors = console.evaluate(MEASURE)
            print(
                f"{view}: {actors} actors, {len(gaps) / SECONDS:.0f} frames a second, "
                f"99% of them within {statistics.quantiles(gaps, n=100)[-1]:.1f} ms; "
                f"drawing one takes {statistics.median(draws):.1f} ms"
            )
        watched = cpu_percent(console, server)
        console.page.goto("about:blank")
        print(
            f"M2 uses {watched:.1f}% of a core, and {cpu_percent(console, server):.1f}% unwatched"
        )


def large_search():
    rows = "P" + "." * 999, *["." * 1000] * 999
    with (
        tempfile.TemporaryDirectory() as folder,
        running(["serve", "--port=0", "--world", write_world("\n".join(rows), Path(folder))]) as m2,
        chromium() as browser,
    ):
        console = Console(browser.new_page(viewport=WIDE)).open(m2)
        console["open-search"].click()
        console["search"].get_by_text("No route is cheaper").wait_for(timeout=120_000)
        console["search-start"].fill("0,0")
        console["search-goal"].fill("999,999")
        console["search-goal"].blur()
        console["search"].get_by_text("999 steps").wait_for()
        console.page.evaluate(WATCH_HOLDS)
        started_s = time.perf_counter()
        console["search"].locator("[name=kind]").first.select_option("dijkstra")
        console["search"].get_by_text("closed 1,000,000").wait_for()
        took_s = time.perf_counter() - started_s
        for step in 0, 900_000, 5:
            console["search-step"].fill(str(step))
            console["search"].get_by_text(f"closed {step:,}.").wait_for()
        page_ms, m2_ms = console.page.evaluate("[longest.frame, longest.answer]")
        print(
            f"Dijkstra over 1000x1000 cells shows after {took_s:.1f} s. Scrubbing included, the"
            f" longest frame is {page_ms:.0f} ms, and M2's longest answer {m2_ms:.0f} ms"
        )


if __name__ == "__main__":
    crowd()
    large_search()
