"""Watching a search in a real browser."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.console.browser import SIZES

pytestmark = pytest.mark.slow

MARSH = "3,44", "116,45"


class View:
    def __init__(self, console):
        self.console = console
        self.outcomes = console["search"].locator(".outcome:visible")
        self.progress = console["search"].locator(".progress:visible")

    def __getitem__(self, name):
        return self.console[f"search-{name}"]

    def open(self, start, goal):
        self.console["open-search"].click()
        expect(self["start"]).not_to_have_value("", timeout=120_000)  # it may be compiling
        for end, cell in ("start", start), ("goal", goal):
            self[end].fill(cell)
        self["goal"].blur()
        return self

    def choose(self, name, value, pane=0):
        self.console["search"].locator(f"[name={name}]").nth(pane).select_option(value)

    def click(self, tool, x, y):
        self["tool"].select_option(tool)
        pixel = self.console.evaluate(f"search.camera.toPixel([{x}, {y}])")
        canvas = self.console["search"].locator("canvas").first
        canvas.click(position=dict(zip("xy", pixel, strict=True)))


@pytest.mark.parametrize("size", SIZES.values(), ids=SIZES)
def test_each_step_is_the_one_that_the_route_command_traces(new_console, default_server, cli, size):
    trace = json.loads(cli("route", "marsh", *MARSH, "--search=astar", "--trace", "--json").out)
    steps = trace["trace"]
    console = new_console(**size).open(default_server)
    console.show_map("marsh")
    view = View(console).open(*MARSH)
    expect(view.outcomes).to_contain_text(f"Cost 1,326, 113 steps, {len(steps):,} expanded.")

    def expect_step(number):
        (x, y), g, h = steps[number].values()
        expect(view.progress).to_contain_text(
            f"closed {number:,}. {x},{y} is next: F {g + h} = G {g} + H {h}"
        )

    view["first"].click()
    expect(view.progress).to_contain_text("Open 1, closed 0.")
    for button, number in ("forward", 1), ("forward", 2), ("back", 1):
        view[button].click()
        expect_step(number)
    expect(view.progress).to_contain_text("parent 3,44")
    for number in 1200, 40:
        view["step"].fill(str(number))
        expect_step(number)

    view["speed"].select_option("20")
    view["play"].click()
    expect(view["count"]).not_to_contain_text("40 /")
    view["play"].click()
    expect(view["play"]).to_have_text("Play")
    console.page.evaluate("new Promise(requestAnimationFrame)")
    expect_step(int(view["step"].input_value()))
    view["speed"].select_option("60000")
    view["play"].click()
    expect(view["count"]).to_have_text(f"{len(steps)} / {len(steps)}")
    assert console["search"].evaluate("(it) => it.scrollWidth <= it.clientWidth")


@pytest.mark.parametrize("size", SIZES.values(), ids=SIZES)
def test_two_searches_side_by_side_say_which_is_dearer_and_why(new_console, default_server, size):
    console = new_console(**size).open(default_server)
    console.show_map("marsh")
    view = View(console).open(*MARSH)
    view["compare"].check()
    expect(view.outcomes).to_contain_text(
        [re.compile("1,326.*No route is cheaper"), re.compile("1,421.*1,326. Manhattan counts")]
    )
    for kind, words in [
        ("euclidean", r"1,326, 113 steps, [23],\d+ expanded. No route"),
        ("dijkstra", r"1,326, 113 steps, [89],\d+ expanded. No route"),
        ("bfs", "cheapest costs 1,326. Breadth-first finds the fewest steps"),
        ("layered", "cheapest costs 1,326. The layered search keeps to its rough route"),
    ]:
        view.choose("kind", kind, pane=1)
        expect(view.outcomes.last).to_contain_text(re.compile(words))
    view["step"].fill("3")
    expect(view.progress).to_contain_text(["closed 3.", "Rooms."])
    view.choose("kind", "manhattan", pane=1)
    view.choose("directions", "4", pane=1)
    expect(view.outcomes.last).to_contain_text(re.compile("Cost 1,[5-9].*No route is cheaper"))


def test_clicks_move_the_ends_build_walls_and_inspect_cells(new_console, server):
    console = new_console().open(server)
    view = View(console).open("10,2", "12,2")
    expect(view.outcomes).to_contain_text("Cost 40, 4 steps")
    view.choose("corners", "cut")
    expect(view.outcomes).to_contain_text("Cost 28, 2 steps")
    view.click("inspect", 11, 1)
    expect(view.progress).to_contain_text("11,1 is closed: F 28 = G 14 + H 14, parent 10,2.")
    view.click("wall", 11, 2)
    expect(view.outcomes).to_contain_text("Cost 20, 2 steps")
    view.click("goal", 9, 2)
    expect(view.outcomes).to_contain_text("Cost 10, 1 step,")

    view["goal"].fill("19,5")
    view["goal"].blur()
    expect(view.outcomes).to_contain_text("No route")
    view["doors"].check()
    expect(view.outcomes).to_contain_text("No route is cheaper")
    view["start"].fill("99,2")
    view["start"].blur()
    expect(view.outcomes).to_contain_text("99,2 is outside the 24x11 map")
    console.forgive("400")


def test_a_monsters_search_is_stepped_through_in_chinese(new_console, serve, yard):
    console = new_console(locale="zh-CN").open(serve(*yard, "--set=monsters.step_ms=2000"))
    console["name"].fill("猎物")
    console["enter"].click()
    expect(console["find-me"]).to_have_text("猎物")
    prey = console.evaluate("session.you.id")
    wolf = console.call("POST", "spawn", kind="狼", map="test", x=13, y=4, target=prey)
    console.evaluate(f"session.watch({json.dumps(wolf)})")
    console.wait_until("session.selection.details?.path.length")
    console.press("查看它的寻路")
    view = View(console)
    expect(view.outcomes).to_contain_text("没有更短的路", timeout=120_000)
    expect(view["start"]).to_have_value("13,4")
    assert console.evaluate("search.panes[0].trace.report.window.size") == 20
    view["first"].click()
    expect(view.progress).to_contain_text("开放 1，关闭 0。 13,4 将被展开")
    assert [it for it in console.english() if "test" not in it] == []  # the map's name
