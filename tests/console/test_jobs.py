"""The everyday jobs of an operator and a visitor, in a real browser."""

import itertools
import re

import pytest
from playwright.sync_api import expect

from m2sim.console.live import MAX_VIEWERS
from m2sim.runtime.child import running
from tests.console.browser import NARROW, WIDE

pytestmark = pytest.mark.slow

NUMBERS = itertools.count(100)
PHONE = {"viewport": NARROW, "has_touch": True, "is_mobile": True}
both_sizes = pytest.mark.parametrize("window", [{"viewport": WIDE}, PHONE], ids=["desk", "phone"])


@pytest.fixture(scope="module")
def server(yard):
    settings = ["anticheat.max_credit_ms=0", "anticheat.max_lead_ms=600", "monsters.step_ms=100"]
    with running(["serve", "--port=0", *yard, *(f"--set={it}" for it in settings)]) as child:
        yield child
        assert "Traceback" not in child.log


@pytest.fixture
def visitor(new_console, server):
    """visitor(window) is a page that has joined under a name that is this test's own."""

    def join(window=None):
        console = new_console(**window or {}).open(server)
        console.name = f"Visitor{next(NUMBERS)}"
        console.join(console.name)
        return console

    return join


def places_of(console, selector):
    buttons = console.page.locator(selector).all()
    return [button.bounding_box() for button in buttons]


def test_a_double_click_acts_once_and_no_control_moves(new_console, server):
    console = new_console().open(server)
    steady = "#enter, #leave, #speak, #misbehaviours button, #trials button"
    before = places_of(console, steady)
    console["name"].fill("Twitchy")
    console.double_press(console["enter"])
    expect(console["find-me"]).to_have_text("Twitchy")
    assert places_of(console, steady) == before

    console.press("Twitchy")
    expect(console["subject"]).to_contain_text("Unfollow")
    before = places_of(console, ".actions button")
    console.double_press(console.button("Move…"))
    expect(console["banner"]).to_contain_text("Pick the cell for Twitchy")
    expect(console["subject"]).not_to_contain_text("Unfollow")
    assert places_of(console, ".actions button") == before
    console.press("Cancel")

    console.double_press(console.button("Kick…"))
    console.answer("Cancel")
    console.click(20, 4)
    console.double_press(console.button("Spawn here"))
    expect(console["subject"]).to_contain_text("Remove")
    assert console.call("DELETE", "monsters") == {"removed": 1}
    assert console.call("GET", "kicks?q=Twitchy")["kicks"] == []


@both_sizes
def test_a_visitor_hits_a_wall_and_speeds_and_reads_why(visitor, window):
    console = visitor(window)
    console.press("Hit a wall")
    expect(console["toasts"]).to_contain_text("was rolled back")
    expect(console["findings"].locator(".verdict").first).to_have_text("blocked")
    console.tab("Play")
    console["misbehaviours"].get_by_text("Speed").click()
    expect(console["findings"]).to_contain_text("kicked: speed")
    expect(console["findings"]).to_be_visible()
    expect(console["findings"]).to_contain_text(re.compile("every 150 ms.*Lead.*Credit.*lag"))


@both_sizes
def test_a_kick_is_found_in_the_history_and_leads_to_a_ban_that_is_lifted(visitor, window):
    console = visitor(window)
    console["misbehaviours"].get_by_text("Teleport").click()
    expect(console["findings"]).to_contain_text("cells across plus cells down")
    console.page.reload()
    expect(console["status"]).to_have_text("Live")
    console.tab("Kicks")
    console["kicks"].get_by_role("searchbox").fill(console.name.lower())
    expect(console["kicks"].locator("b")).to_have_text([console.name])
    expect(console["kicks"]).to_contain_text("end with a restart")
    console["kicks"].get_by_role("button").first.click()
    expect(console["findings"]).to_contain_text("127.0.0.1")

    console["subject"].get_by_role("button", name="Ban").click()
    console["ban-reason"].fill("<i>jumps")
    console.answer("Ban")
    expect(console["ban"]).to_be_hidden()
    console.tab("Play")
    console["name"].fill(console.name)
    console.press("Join")
    expect(console["chat"]).to_contain_text(re.compile("banned until.*<i>jumps"))

    console.tab("Log")
    expect(console["log"].locator("li").first).to_contain_text(console.name)
    console["operator"].fill("Zoë")
    console.tab("Bans")
    expect(console["bans"]).to_contain_text("<i>jumps")
    console.press("Lift…")
    console.answer("Lift")
    expect(console["bans"]).to_contain_text("Nobody is banned")
    assert console.call("GET", "actions")["actions"][0]["by"] == "console 127.0.0.1 as Zoë"


def test_the_chase_is_for_you_though_another_is_nearer_and_its_end_is_told(visitor):
    console, bystander = visitor(), visitor()  # not bots, who strike monsters and open doors
    console.call("POST", "move", player=bystander.name, map="test", x=14, y=5)  # by the ambush
    for _ in range(2):
        with console.page.expect_response("**/api/spawn") as spawn:
            console["chase"].press("Enter")
        console.wait_until(f"session.selection.details?.id === {spawn.value.json()['id']}")
        expect(console["findings"]).to_contain_text(f"Target{console.name}")
    expect(console["census"]).to_contain_text("1 monster here")
    bystander.page.close()
    expect(console["census"]).to_contain_text("1 player online")
    console.call("POST", "move", player=console.name, map="test", x=20, y=4)  # into the shed
    expect(console["chat"]).to_contain_text(f"has given up on {console.name}")
    expect(console["findings"]).to_contain_text(f"Gave up on{console.name}")
    console["subject"].get_by_role("button", name="Remove").click()
    expect(console["census"]).to_contain_text("0 monsters here")


def test_a_line_that_the_game_cannot_carry_is_refused_and_kept(visitor):
    console = visitor()
    console["words"].fill("Größe 😀")
    console["words"].press("Enter")
    expect(console["chat"]).to_contain_text(re.compile("'ö'.*'ß'.*'😀'"))
    expect(console["words"]).to_have_value("Größe 😀")
    console["words"].fill("大小")
    console["words"].press("Enter")
    expect(console["chat"].locator("li").last).to_have_text(f"{console.name}: 大小")
    expect(console["words"]).to_have_value("")
    expect(console["feed"]).not_to_contain_text("大小")


def test_on_a_phone_the_tab_stays_chat_shows_and_a_move_can_be_cancelled(
    visitor, new_console, server
):
    console, other = visitor(PHONE), new_console().open(server)
    console.double_tap(5, 2)
    console.page.wait_for_timeout(500)
    expect(console["words"]).to_be_visible()
    console["find-me"].tap()
    expect(console["subject"]).to_contain_text("5,2 on test")

    other.join("Talker")
    other["words"].fill("over here")
    other.press("Say")
    expect(console["overheard"]).to_have_text("Talker: over here")

    console.button("Move…").tap()
    console["cancel-move"].tap()
    expect(console["banner"]).to_be_hidden()
    console["map"].tap(position=console.pixel(15, 8))
    expect(console["subject"]).to_contain_text("Floor")
    assert console.evaluate("session.you.cell") == [5, 2]


def test_after_a_reload_your_player_is_back_and_you_are_told(visitor):
    console = visitor()
    console.call("POST", "move", player=console.name, map="test", x=3, y=3)
    console.page.reload()
    expect(console["chat"]).to_contain_text(f"{console.name} left when the page was reloaded")
    expect(console["find-me"]).to_have_text(console.name)
    assert console.evaluate("session.you.cell") == [3, 3]


def test_one_page_too_many_says_so_and_waits_its_turn(new_console, server):
    first = new_console().open(server)
    first.page.evaluate(f"""() => {{
        const url = location.origin.replace("http", "ws") + "/api/live";
        const keepOpen = (link) => setInterval(() => link.readyState && link.send("{{}}"), 500);
        for (let i = 1; i < {MAX_VIEWERS}; i++) keepOpen(new WebSocket(url));
    }}""")
    while first.call("GET", "world")["open_pages"] < MAX_VIEWERS:
        first.page.wait_for_timeout(50)
    late = new_console()
    late.page.goto(first.url)
    expect(late["banner"]).to_contain_text("16 pages of this console are open")
    first.page.close()
    expect(late["status"]).to_have_text("Live")


@pytest.fixture(scope="module")
def real_server(pack):
    world = pack("mirserver-1.76") / "Mir200"
    with running(["serve", "--port=0", f"--world={world}", "--set=movement.step_ms=300"]) as child:
        yield child


@both_sizes
def test_on_a_real_pack_one_finds_a_player_a_map_a_door_and_a_monster(
    new_console, real_server, window
):
    console = new_console(**window).open(real_server)
    console["map-picker"].click()
    names = console.call("POST", "bots", kind="honest", count=12)["names"]
    expect(console["chooser"]).to_contain_text(re.compile(r"\d players"))  # while it is open
    console.choose("11")
    expect(console["map-picker"]).to_have_attribute("value", "11")

    console.evaluate("session.camera.closeIn([228, 267])")
    assert console.colour_at(229, 268) == "door"
    console.click(229, 268)
    expect(console["findings"]).to_contain_text("it shuts the portal beside it")
    console.press("Kind of monster")
    console.choose("多钩猫")
    console.press("Spawn here")
    expect(console["subject"].locator("h3 span")).to_have_text("多钩猫")
    console.tab("Play")
    console.press("Remove monsters")
    expect(console["toasts"]).to_contain_text("Removed 1 monster")

    console.tab("Players")
    console["players"].get_by_role("searchbox").fill(names[-1].upper())
    expect(console["players"].locator("b")).to_have_text([names[-1]])
    console["players"].get_by_role("button").click()
    expect(console["subject"].locator("h3 span")).to_have_text(names[-1])
    console.call("DELETE", "bots")


def test_a_dragged_view_goes_through_a_portal_with_you(new_console, real_server):
    console = new_console().open(real_server)
    console.join("Wanderer")
    console.call("POST", "move", player="Wanderer", map="11", x=226, y=276)
    console.press("Wanderer")
    expect(console["subject"]).to_contain_text("226,276 on 11")
    expect(console["map-picker"]).to_have_attribute("value", "11")
    console.double_tap(228, 268)
    mouse = console.page.mouse
    mouse.move(600, 300)
    mouse.down()
    mouse.move(570, 320)
    mouse.up()
    expect(console["chat"]).to_contain_text(re.compile(r"You are now at .*\(1002\)"))
    expect(console["map-picker"]).to_have_attribute("value", "1002")
