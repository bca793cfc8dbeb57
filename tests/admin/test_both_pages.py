"""What the page does alike at M2 and at the guard, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from m2sim.runtime.child import running
from tests.admin.crowd import GameGate, Player

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["m2", "guard"])
def start(request):
    """start(*arguments) runs that host, with no data folder."""
    upstream = GameGate()
    guard = [f"--guard={upstream.address}", "--set=storage.folder="]
    module, command = ("m2sim", ["serve"]) if request.param == "m2" else ("gate", guard)
    yield lambda *arguments: running([*command, "--port=0", *arguments], module)
    upstream.stop()


@pytest.fixture(scope="module")
def host(start):
    with start() as host:
        yield host


@pytest.fixture
def console(new_console, host):
    console = new_console().open(host)
    yield console
    for ban in console.call("GET", "bans")["bans"]:
        console.call("DELETE", f"bans/{ban['id']}")


def test_a_kick_or_a_lift_confirmed_after_a_restart_hits_nobody_else(new_console, start):
    kicking, lifting = new_console(), new_console()
    with start() as first:
        Player(first, "Ann")
        kicking.open(first).call("POST", "bans", character="Eve")
        kicking.tab("Players")
        kicking["players"].get_by_role("button", name="Ann").click()
        kicking["subject"].get_by_role("button", name="Kick").click()
        lifting.open(first).tab("Bans")
        lifting.press("Lift…")
        expect(lifting["confirm"]).to_be_visible()
    with start(f"--set=console.port={first.addresses['console'][1]}") as second:
        bob = Player(second, "Bob")
        kicking.call("POST", "bans", character="Mallory")
        for console, verb, news in [(kicking, "Kick", "Ann.*gone"), (lifting, "Lift", "restarted")]:
            console.record("toasts")
            console.answer(verb)
            console.wait_until_it_has_shown("toasts", news)
        assert not bob.gone.is_set()
        assert kicking.call("GET", "bans")["total"] == 1
        for console in (kicking, lifting):
            console.page.close()
            console.forgive("ERR_CONN|404")


def test_lifting_one_of_two_bans_says_that_the_other_holds(console):
    console.call("POST", "bans", character="Twice", reason="first")
    console.call("POST", "bans", character="twice", reason="second", seconds=600)
    console.tab("Bans")
    console["bans"].locator("li", has_text="first").get_by_role("button").click()
    expect(console["confirm"]).to_contain_text(re.compile("Another ban still holds.*until", re.S))
    console["confirm-yes"].press("Enter")
    expect(console["bans"].locator("b")).to_have_count(1)
    console.button("Lift…").press("Enter")
    expect(console["confirm"]).to_contain_text("They can log in again at once.")


def test_an_address_finds_the_range_that_bans_it(console):
    for address in ("203.0.113.0/24", "198.51.100.5-198.51.100.9"):
        console.call("POST", "bans", address=address)
    console.tab("Bans")
    for address, found in [("203.0.113.77", "203.0.113.0/24"), ("198.51.100.7", "198.51.100.5-")]:
        console["bans"].get_by_role("searchbox").fill(address)
        expect(console["bans"].locator("b")).to_have_text([re.compile(found)])


def test_an_address_is_refused_as_a_characters_name_in_chinese_too(new_console, host):
    console = new_console(locale="zh-CN").open(host)
    console.tab("Bans")
    console.press("添加封禁")
    console["ban-value"].fill("203.0.113.9")
    console.answer("封禁")
    expect(console["ban-error"]).to_contain_text(re.compile("203.0.113.9.*地址"))
    assert console.english() == []
    assert console.call("GET", "bans")["total"] == 0
    console.page.close()  # the preview is refused too, and may come last
    console.forgive("400")


def test_a_ban_of_a_range_says_how_many_it_drops_before_it_does(console, host):
    players = [Player(host, name) for name in ("Una", "Duo", "Tre")]
    console.tab("Bans")
    console.press("New ban")
    console["ban-kind"].select_option("address")
    console["ban-value"].fill("203.0.113.0/24")
    expect(console["ban-reach"]).to_have_text("It drops nobody who is online now.")
    # Sent before the preview could come, so it is shown in place of the ban.
    console["ban-value"].evaluate("""(input) => {
        input.value = "127.0.0.0/8";
        input.form.requestSubmit();
    }""")
    expect(console["ban-reach"]).to_have_text("It drops 3 players now: Una, Duo, Tre")
    assert console.call("GET", "bans")["total"] == 0
    console.answer("Ban")
    expect(console["ban"]).to_be_hidden()
    assert all(player.gone.wait(20) for player in players)


def test_the_log_is_searched_by_the_words_that_it_shows(new_console, console, host):
    needle = console.call("POST", "bans", character="Needle")
    console.call("POST", "bans", character="Haystack")
    console.tab("Log")
    console["log"].get_by_role("searchbox").fill("needle")
    expect(console["log"].locator(".entry")).to_have_text([re.compile("Needle")])

    console.call("DELETE", f"bans/{needle['id']}")
    chinese = new_console(locale="zh-CN").open(host)
    chinese.tab("Log")
    chinese["log"].get_by_role("searchbox").fill("解封")
    expect(chinese["log"].locator(".entry b").get_by_text("封禁")).to_have_count(0)
    expect(chinese["log"].locator(".entry").first).to_contain_text("角色 Needle · 控制台")


def test_the_language_follows_the_browser_until_it_is_switched(new_console, start):
    console = new_console(locale="zh-TW")
    with start("--set=console.token=sesame") as host:
        console.page.goto(f"http://127.0.0.1:{host.addresses['console'][1]}/")
        console["token"].fill("barley")
        console.press("登录")
        expect(console["wrong-token"]).to_have_text("口令不正确。")
        console["token"].fill("sesame")
        console.press("登录")
        expect(console["status"]).to_have_text("已连接")
        assert console.english() == []
        console.press("English")
        expect(console["status"]).to_have_text("Live")
        console.page.reload()
        expect(console["status"]).to_have_text("Live")
        expect(console.page.locator("html")).to_have_attribute("lang", "en")
        console.page.close()
    console.forgive("401")


def test_after_a_small_map_the_view_finds_a_player_on_a_large_one(new_console, serve):
    m2 = serve()
    Player(m2, "Faraway")
    console = new_console().open(m2)
    console.call("POST", "move", player="Faraway", map="town", x=10, y=10)
    maps = [console.call("GET", f"maps/{it['id']}") for it in console.call("GET", "world")["maps"]]
    console.show_map(min(maps, key=lambda it: it["width"])["id"])
    console.tab("Players")
    console["players"].get_by_role("button", name="Faraway").click()
    expect(console["map-picker"]).to_have_attribute("value", "town")
    x, y = console.evaluate("session.camera.toPoint(session.camera.size.map((side) => side / 2))")
    assert abs(x - 10) + abs(y - 10) < 6
