"""An operator's day at the guard's page, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from m2sim.protocol import CM
from m2sim.runtime.child import running
from tests.admin.crowd import CHEAT_GAP_S, HONEST_GAP_S, GameGate, Player
from tests.console.browser import SIZES

pytestmark = pytest.mark.slow

OWN_ENCODING = b"#1\x80\x81 nobody can read this!"


@pytest.fixture
def upstream():
    gate = GameGate()
    yield gate
    gate.stop()


@pytest.fixture
def start(upstream, tmp_path):
    command = [f"--guard={upstream.address}", "--port=0", f"--data={tmp_path / 'data'}"]
    return lambda *arguments: running([*command, *arguments], "gate")


def check_panel(console):
    """It fits the window, and a Chinese one has no English."""
    too_wide = (
        "(panels) => panels.filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.id)"
    )
    assert console.page.locator("header, section").evaluate_all(too_wide) == []
    if console.page.locator("html").get_attribute("lang") == "zh-CN":
        assert console.english() == []


@pytest.mark.parametrize("size", SIZES.values(), ids=SIZES)
@pytest.mark.parametrize("locale", ["en-GB", "zh-CN"])
def test_from_the_evidence_to_a_ban_that_outlasts_a_restart(new_console, start, locale, size):
    def t(english, chinese):
        return chinese if locale == "zh-CN" else english

    console = new_console(locale=locale, **size)
    with start() as guard:
        honest = [Player(guard, name).keep_acting(HONEST_GAP_S) for name in ("小明", "<b>红")]
        cheat = Player(guard, "飞毛腿").keep_acting(CHEAT_GAP_S)
        console.open(guard)
        expect(console["players"].locator("ol b")).to_have_text(["飞毛腿", "小明", "<b>红"])
        expect(console["gates"]).to_contain_text(t("answers", "正常"))
        expect(console["alerts"]).to_be_empty()
        check_panel(console)

        console.tab("Kicks")
        console["kicks"].get_by_role("button", name="飞毛腿").first.click()
        expect(console["findings"]).to_contain_text(
            re.compile(t(r"made \d+ moves in", r"移动了 \d+ 次"))
        )
        expect(console["findings"].locator("circle.kick").first).to_be_visible()
        check_panel(console)

        console.tab("Pace")
        expect(console["plots"].locator("rect.rollback").first).to_be_visible()
        kicked = console["would-hit"].locator("tr:has(.tag.kick) button")
        expect(kicked).to_have_text(["飞毛腿"])
        check_panel(console)

        console.tab("Settings")
        console.page.locator("[name=mode][value=kick]").click()
        expect(console["confirm"]).to_contain_text(
            t("Moves: Report → Kick", "移动：仅记录 → 踢下线")
        )
        assert not cheat.gone.is_set()
        console["confirm-yes"].press("Enter")
        expect(console["modes"]).to_contain_text(t("MovesKick", "移动踢下线"))
        assert cheat.gone.wait(20)
        check_panel(console)

        console.tab("Kicks")
        console.press(t("kicked: speed", "已踢出：移动加速"))
        console["subject"].get_by_role("button", name=t("Ban", "封禁")).press("Enter")
        console["ban-reason"].fill("加速")
        console["ban-reason"].press("Enter")
        expect(console["ban"]).to_be_hidden()
        assert not any(player.gone.is_set() for player in honest)

    with start(f"--set=console.port={guard.addresses['console'][1]}") as guard:
        assert Player(guard, "飞毛腿").gone.wait(20)
        assert Player(guard, "小明").is_in_game
        console.tab("Players")
        expect(console["players"].locator("ol b")).to_have_text(["小明"])
        console.tab("Bans")
        expect(console["bans"].locator("b")).to_have_text(["飞毛腿"])
        check_panel(console)
        console.tab("Settings")
        expect(console["mode-choices"]).to_contain_text(t("Set on this page", "在本页面修改"))
        console.tab("Log")
        expect(console["log"].locator("b")).to_have_text([t("ban", "封禁"), t("set", "修改设置")])
        check_panel(console)
        console.page.close()
    console.forgive("ERR_CONN|ERR_EMPTY")


def test_unreadable_clients_and_a_silent_gate_are_told_loudly(new_console, start, upstream):
    with start() as guard:
        players = [Player(guard, "", OWN_ENCODING) for _ in range(2)]
        console = new_console().open(guard)
        expect(console["alerts"]).to_contain_text("No connection is understood")
        console.tab("Kicks")
        console.press("offence: unreadable")
        expect(console["findings"]).to_contain_text("That alone proves no cheating")

        console.tab("Settings")
        console.page.locator("[name=attack_mode][value=pace]").click()
        expect(console["confirm"]).to_contain_text("This closes 2 unreadable connections")
        console.page.keyboard.press("Escape")
        assert console.call("GET", "guard")["attack_mode"] == "report"
        assert not any(player.gone.is_set() for player in players)

        upstream.stop()
        Player(guard, "Late")
        expect(console["alerts"]).to_contain_text(f"{upstream.address} does not answer")
        console.page.close()


def test_blows_spells_and_horse_runs_each_have_their_evidence(new_console, start):
    with start("--set=anticheat.stale_ms=0") as guard:
        for name, ident in [("战士", CM.HIT), ("法师", CM.SPELL), ("骑手", CM.HORSERUN)]:
            Player(guard, name).keep_acting(CHEAT_GAP_S, ident)
        console = new_console(locale="zh-CN").open(guard)
        console.tab("Kicks")
        for reason, words in [
            ("攻击加速", "攻击了"),
            ("魔法加速", "施法了"),
            ("无马骑行", "没有坐骑"),
        ]:
            console["kicks"].get_by_role("searchbox").fill(reason)
            console["kicks"].get_by_role("button", name=reason).first.press("Enter")
            expect(console["findings"].locator(".sentence")).to_contain_text(words)
            expect(console["findings"].locator("tbody tr").first).to_be_visible()
            check_panel(console)
        console.page.close()


def test_a_tester_is_held_until_exempted(new_console, start):
    with start("--set=guard.mode=pace") as guard:
        Player(guard, "Tester").keep_acting(0.4)
        console = new_console().open(guard)
        expect(console["held"]).to_have_text("Being held: Tester")
        console["players"].get_by_role("button", name="Tester").press("Enter")
        console["subject"].get_by_role("button", name="Exempt").press("Enter")
        console["confirm-yes"].press("Enter")
        expect(console["held"]).to_have_text("Nobody is being held.")

        console.tab("Exemptions")
        console["exempt-kind"].select_option("address")
        console["exempt-value"].fill("192.0.2.*")
        console["exempt-value"].press("Enter")
        expect(console["exemptions"].locator("b")).to_have_count(2)
        console["exemptions"].locator("li", has_text="Tester").get_by_role("button").press("Enter")
        console["confirm-yes"].press("Enter")
        expect(console["exemptions"].locator("b")).to_have_text(["192.0.2.0/24"])
        console.page.close()


def test_a_threshold_is_set_on_the_page_taken_back_and_reloaded_from_the_file(
    new_console, start, tmp_path
):
    file = tmp_path / "m2gate.toml"
    file.write_text("[anticheat]\nmax_credit_ms = 9000\n")
    with start(f"--config={file}") as guard:
        console = new_console().open(guard)
        console.tab("Settings")
        credit, source = (
            console["set-max_credit_ms"],
            console.page.locator("[data-source=max_credit_ms]"),
        )
        expect(credit).to_have_value("9")
        expect(source).to_contain_text("From the settings file")
        credit.fill("15.5")
        with console.page.expect_response("**/api/guard"):  # which must not undo the typing
            console["set-auto_ban_kicks"].fill("3")
        credit.press("Enter")
        expect(console["confirm"]).to_contain_text("Longest lag excused: 9 s → 15.5 s")
        console["confirm-yes"].press("Enter")
        expect(source).to_contain_text("Set on this page")
        settings = console.call("GET", "guard")["settings"]
        assert [settings[it]["value"] for it in ("max_credit_ms", "auto_ban_kicks")] == [15_500, 3]

        console.button("Back to 9 s").press("Enter")
        console["confirm-yes"].press("Enter")
        expect(credit).to_have_value("9")

        file.write_text("[anticheat]\nmax_credit_ms = soon\n")
        console.record("toasts")
        console["reload"].press("Enter")
        console.wait_until_it_has_shown("toasts", "m2gate.toml")
        file.write_text("[anticheat]\nmax_credit_ms = 20000\n")
        console["reload"].press("Enter")
        expect(console["confirm"]).to_contain_text("9 s → 20 s")
        console["confirm-yes"].press("Enter")
        expect(credit).to_have_value("20")
        console.page.close()
    console.forgive("409")
