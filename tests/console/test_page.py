import re

import pytest
from playwright.sync_api import expect

from m2sim.runtime.child import running
from m2sim.terrain.directions import chebyshev
from tests.console.browser import NARROW

pytestmark = pytest.mark.slow


@pytest.fixture
def console(new_console, server):
    return new_console().open(server)


def test_a_visitor_joins_and_walks_around_a_wall(console):
    drawn = [console.colour_at(*cell) for cell in [(7, 4), (11, 4), (4, 8), (18, 5)]]
    assert drawn == ["floor", "wall", "slow", "door"]
    console.join("Rambler")
    console.press("Rambler")
    console.double_tap(15, 4)
    expect(console["subject"]).to_contain_text("15,4 on test")
    verdicts = console["findings"].locator(".verdict").all_inner_texts()
    assert set(verdicts) == {"accepted"}


def test_a_cheat_is_kicked_and_the_feed_explains_why(console):
    held = console.hold("bots")
    console.press("Wall cheat")
    expect(console["feed"]).to_contain_text("kicked: continuity")
    held.release()  # so the page hears of the kick before it learns who the cheat is
    expect(console["findings"]).to_contain_text("kicked: continuity")
    expect(console["feed"]).to_contain_text("blocked")
    console.page.keyboard.press("Escape")
    expect(console["findings"]).to_be_empty()
    console["kicks-only"].check()
    expect(console["feed"].get_by_text("blocked")).to_be_hidden()

    console.press("kicked: continuity")
    expect(console["findings"]).to_contain_text("is not one step")
    expect(console["findings"].locator(".verdict").first).to_have_text("continuity")
    expect(console["findings"].locator(".sketch .cross")).to_have_count(1)

    held = console.hold("kicks/*")
    console.evaluate("void (window.late = session.explain(session.selection.kick.id))")
    console.click(7, 4)
    held.release()
    assert console.evaluate("window.late.then(() => session.selection)") == {"cell": [7, 4]}


def test_names_and_chat_stay_text(console):
    console.join("<b>x")
    console["words"].fill("<img src=x>")
    console.press("Say")
    expect(console["chat"]).to_contain_text("<b>x: <img src=x>")
    console.click(9, 4)
    expect(console["subject"].locator("h3 span")).to_have_text("<b>x")
    console["subject"].get_by_role("button", name="Kick").click()
    console.answer("Kick")
    expect(console["findings"]).to_contain_text("An operator asked for it.")
    expect(console["name"]).to_be_visible()
    assert console.page.locator("aside img, section img, b b, h3 b, #find-me b").count() == 0


def test_the_keyboard_alone_joins_walks_and_moves_a_player(console):
    keyboard = console.page.keyboard
    console["name"].fill("Typist")
    keyboard.press("Enter")
    expect(console["map"]).to_be_focused()
    for key in ["ArrowLeft", "ArrowLeft", "ArrowUp", "Enter", "p"]:
        keyboard.press(key)
    expect(console["subject"].locator("h3")).to_have_text("Typist7,3 on test")
    console.wait_until("!session.you.goal")  # or it would walk back there
    console.page.get_by_role("button", name="Move…").press("Enter")
    expect(console["banner"]).to_contain_text("Pick the cell for Typist")
    for key in ["Shift+ArrowRight", "Enter"]:
        keyboard.press(key)
    expect(console["subject"].locator("h3")).to_have_text("Typist17,3 on test")


def test_on_a_phone_taps_walk_and_open_a_door(new_console, server):
    console = new_console(NARROW, has_touch=True, is_mobile=True).open(server)
    console.join("Thumb")
    console["map"].tap(position=console.pixel(18, 5))
    console.press("Open the door")
    expect(console["subject"]).to_contain_text("Open door")
    console.press("Walk here")
    console.tab("Play")
    console.press("Thumb")
    expect(console["subject"].locator("h3")).to_have_text("Thumb18,5 on test")
    assert console.page.evaluate("document.documentElement.scrollWidth") == NARROW["width"]


def test_a_monster_shows_its_window_and_path_until_it_swings(new_console, serve, yard):
    console = new_console().open(serve(*yard, "--set=monsters.step_ms=250"))
    console.join("Prey")
    console.click(12, 4)
    console.evaluate("""session.on("frame", () => (window.crossing ??=
        session.selection.details?.path.find(([x]) => x === 11)))""")
    console.record("findings")
    console.press("Spawn here")
    for x in [13, 9] * 3:
        console.wait_until("session.selection.details?.mode === 'swinging'")
        if crossing := console.page.evaluate("window.crossing"):
            break
        # A busy machine has missed the chase, so the prey changes sides for another.
        console.call("POST", "move", player="Prey", map="test", x=x, y=4)
        console.wait_until(f"session.selection.details.cell[0] {'>' if x > 11 else '<'} 11")
    assert crossing in ([11, 1], [11, 8])
    console.wait_until_it_has_shown("findings", r"A\* chase.*Prey.*Path.*Window.*swinging")

    with console.page.expect_response("**/api/spawn") as spawn:
        console.press("Monster chase")
    expect(console["census"]).to_contain_text("2 monsters")
    assert 6 <= chebyshev(spawn.value.json()["cell"], console.evaluate("session.you.cell")) <= 9


def test_the_view_pans_zooms_and_follows_a_player_through_a_portal(new_console, default_server):
    console = new_console().open(default_server)
    mouse, before = console.page.mouse, console.pixel(70, 60)
    mouse.move(600, 400)
    mouse.down()
    mouse.move(570, 420, steps=3)
    mouse.up()
    assert console.pixel(70, 60) == pytest.approx({"x": before["x"] - 30, "y": before["y"] + 20})
    cell, scale = console.evaluate("[session.camera.toPoint([266, 369]), session.camera.scale]")
    mouse.wheel(0, -400)
    console.page.evaluate("new Promise((go) => requestAnimationFrame(() => setTimeout(go, 50)))")
    assert console.evaluate("session.camera.scale") > scale
    assert console.pixel(*cell) == pytest.approx({"x": 266, "y": 369}, abs=2)

    console.join("Pilgrim")
    console.show_map("marsh")
    expect(console["banner"]).to_contain_text("Nobody has entered this map yet")
    with console.page.expect_request("**/api/maps/town"):  # the walk may end before it has loaded
        console.double_tap(10, 45)
    console.wait_until("[session.you.map, session.you.cell].join() === 'marsh,10,45'")
    expect(console["play-hint"]).to_contain_text("Double-click")
    expect(console["map-picker"]).to_have_attribute("value", "marsh")


def test_a_map_that_is_asked_for_twice_keeps_its_actors(new_console, default_server):
    console, held = new_console().open(default_server), []
    console.join("Impatient")
    console.show_map("castle")
    console.page.route("**/api/maps/town", lambda request: held.append(request))
    console.evaluate("(window.loads = [1, 2].map(() => session.showMap('town'))).length")
    while len(held) < 2:
        console.page.wait_for_timeout(20)
    held[0].continue_()
    expect(console["map-picker"]).to_have_attribute("value", "town")
    held[1].continue_()
    console.evaluate("Promise.all(window.loads)")
    for _ in range(2):
        console.evaluate("new Promise((go) => session.on('frame', go)).then(() => null)")
    assert console.evaluate("session.actors.get(session.you.id)?.name") == "Impatient"


def test_the_page_says_that_the_server_is_lost_and_comes_back_to_its_sign_in(new_console, yard):
    console = new_console()
    with running(["m2", "--port=0", *yard]) as first:
        console.open(first)
        expect(console["cannot-play"]).to_contain_text("console.gate")
    expect(console["banner"]).to_contain_text("The server is lost")

    again = ["m2", "--port=0", f"--set=console.port={first.addresses['console'][1]}"]
    with running([*again, "--set=login.required=true"]):
        expect(console["status"]).to_have_text("Live")
        expect(console["map-picker"]).to_have_attribute("value", "town")
        expect(console["cannot-play"]).to_contain_text("login.required")
        expect(console["name"]).to_be_disabled()

    with running([*again, "--set=console.token=sesame"]):
        console["token"].fill("barley")
        console.press("Sign in")
        expect(console["wrong-token"]).to_be_visible()
        console["token"].fill("sesame")
        console.press("Sign in")
        expect(console["status"]).to_have_text("Live")
        console.page.close()
    console.errors[:] = [line for line in console.errors if not re.search("ERR_CONN|401", line)]
