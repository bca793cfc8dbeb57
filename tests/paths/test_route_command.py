import json
from pathlib import Path

import pytest
from PIL import Image, ImageColor

from m2sim.cli.route import EXPLORED_COLOUR
from m2sim.formats import load_map
from m2sim.maptools.render import RED
from tests.formats.folders import text_map, write_world
from tests.paths.oracle import Oracle

YARD = Path(__file__).with_name("rooms_v1") / "Map" / "yard.map"


def test_the_searches_are_set_side_by_side(cli):
    report = json.loads(cli("route", YARD, "0,5", "8,5", "--compare", "--json").out)
    rows = {row["search"]: row for row in report["compare"]}
    oracle = Oracle(load_map(YARD), False)
    assert oracle.price(report["cells"]) == report["cost"] == oracle.costs_from((0, 5))[5, 8] == 88
    assert {rows[name]["cost"] for name in ("astar", "dijkstra", "layered", "precomputed")} == {88}
    assert rows["bfs"]["steps"] == 8 and rows["bfs"]["cost"] >= 88
    assert rows["astar"]["expanded"] < rows["dijkstra"]["expanded"]


def test_a_blocked_goal_is_explained(cli):
    lines = cli("route", YARD, "0,8", "12,8").out.splitlines()
    assert lines[1] == "The goal is blocked, so the route ends at 11,8."
    assert lines[3].split()[:3] == ["astar", "110", "11"]


def test_a_closed_door_is_named_as_the_reason_for_no_route(cli):
    result = cli("route", YARD, "0,2", "23,2")
    assert result.code == 1 and "A closed door is in the way" in result.out
    assert json.loads(cli("route", YARD, "0,2", "23,2", "--json").out)["cells"] is None
    assert cli("route", YARD, "0,2", "23,2", "--open-doors").code == 0


def test_the_castle_keeps_a_route_out_until_it_is_breached(cli):
    result = cli("route", "castle", "135,135", "100,100", "--compare", "--open-doors")
    assert result.code == 1 and "gate and walls are in the way: try --breach" in result.out
    assert cli("route", "castle", "135,135", "100,100", "--open-doors", "--breach").code == 0


@pytest.mark.parametrize("search", ["astar", "dijkstra", "bfs", "layered", "precomputed"])
def test_a_route_goes_round_portals_and_npcs_but_may_end_on_a_portal(cli, tmp_path, search):
    world = write_world(
        tmp_path,
        {"Map/a.map": text_map("...... ...... ...... #.#### #.####")},
        MapInfo="[a]\n[b]\na 2,0 -> b 0,0\na 1,3 -> b 0,0",
        Npcs="Ann 0 a 2 1 0 0",
    )

    def route(goal, *options):
        return cli("route", "a", "0,0", goal, "--world", world, "--search", search, *options).out

    assert [2, 2] in json.loads(route("5,0", "--json"))["cells"]
    assert json.loads(route("2,0", "--json"))["cells"][-1] == [2, 0]
    assert "A portal or an NPC is in the way" in route("1,4")


def test_the_corner_rule_comes_from_the_settings(cli):
    def cost(*options):
        return json.loads(cli("route", YARD, "15,5", "16,4", "--json", *options).out)["cost"]

    assert (cost(), cost("--set", "movement.corner_cutting=true")) == (20, 14)


def test_the_picture_shows_the_route_and_the_explored_cells(cli, tmp_path):
    cli("route", YARD, "0,0", "6,0", "--search", "dijkstra", "--png", tmp_path / "route.png")
    with Image.open(tmp_path / "route.png") as image:
        on_route, near, far = (
            image.getpixel((x * 24 + 12, y * 24 + 12)) for x, y in [(3, 0), (0, 3), (10, 10)]
        )
    assert on_route == ImageColor.getrgb(RED)
    assert near == ImageColor.getrgb(EXPLORED_COLOUR) != far


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((YARD, "-1,5", "0,0"), "the start -1,5 is outside the 24x12 map"),
        ((YARD, "0,0", "0,99999999999999999999"), "is outside the 24x12 map"),
        ((YARD, "12,0", "0,0"), "the start 12,0 is blocked by a wall"),
        ((YARD, "here", "0,0"), "'here' is not a cell"),
        (("atlantis", "0,0", "0,0"), "'atlantis' is neither a file nor a map"),
        ((YARD, "0,0", "1,1", "--png", YARD / "route.png"), "route.png"),
    ],
)
def test_bad_input_gets_one_line(cli, arguments, message):
    result = cli("route", *arguments)
    assert result.code == 2 and message in result.err and result.err.count("\n") == 1


@pytest.mark.parametrize("estimate", ["octile", "manhattan", "euclidean", "none"])
def test_a_trace_lists_each_cell_in_the_order_of_expansion(cli, estimate):
    query = "route", YARD, "0,5", "8,5", "--estimate", estimate
    plain, report = (json.loads(cli(*query, "--json", *more).out) for more in ([], ["--trace"]))
    first_h = {"octile": 80, "manhattan": 80, "euclidean": 79, "none": 0}[estimate]
    assert "trace" not in plain and len(report["trace"]) == plain["expanded"]
    assert report["trace"][0] == {"cell": [0, 5], "g": 0, "h": first_h}
    assert report["trace"][-1] == {"cell": [8, 5], "g": plain["cost"], "h": 0}
    last_row = cli(*query, "--trace").out.splitlines()[-1].split()
    assert last_row[:3] == [str(plain["expanded"]), "8,5", str(plain["cost"])]


def test_a_route_that_an_overestimate_made_dearer_is_explained(cli):
    out = cli("route", "marsh", "3,44", "116,45", "--estimate", "manhattan").out
    assert "1421" in out and "The cheapest route costs 1326" in out


def test_an_estimate_for_a_search_that_takes_none_is_refused(cli):
    result = cli("route", YARD, "0,5", "8,5", "--search", "bfs", "--estimate", "none")
    assert "--estimate is for --search astar" in result.err
