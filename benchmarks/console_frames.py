"""Times the page on a 500x500 map with 1,000 moving actors: python -m benchmarks.console_frames"""

import statistics
import tempfile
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


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        running(["serve", "--port=0", "--world", write_world(drawing(), Path(folder))]) as server,
        chromium() as browser,
    ):
        console = Console(browser.new_page(viewport=WIDE)).open(server)
        crowd = {"kind": "honest", "count": PLAYERS}
        console.page.request.post(console.page.url.partition("#")[0] + "api/bots", data=crowd)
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


if __name__ == "__main__":
    main()
