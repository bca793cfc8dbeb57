"""The operator's page at a host that adds nothing to it."""

import pytest
from playwright.sync_api import expect

from m2sim.runtime.child import running
from tests.console.browser import NARROW, WIDE
from tests.deploy.image import ROOT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["desk", "phone"])
def test_with_no_map_and_no_numpy_one_kicks_explains_and_bans(new_console, monkeypatch, size):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    with running([], module="tests.admin.plain_host") as host:
        console = new_console(size).open(host)
        console.press("<b>Bob")
        console["subject"].get_by_role("button", name="Kick").click()
        console.answer("Kick")
        expect(console["subject"]).to_have_text("<b>Bob is gone.")
        console.tab("Kicks")
        console.press("kicked: operator")
        expect(console["findings"]).to_contain_text("console 127.0.0.1")
        console["subject"].get_by_role("button", name="Ban").click()
        console["ban-kind"].select_option("address")
        console.answer("Ban")
        expect(console["toasts"]).to_have_text("Banned the address 192.0.2.1.")
        console.tab("Players")
        expect(console["players"]).to_contain_text("Nobody is online")
        assert console.page.locator("canvas").count() == 0
        assert console.page.request.get(f"{console.url}healthz").json() == {"heavy": []}
        console.page.close()
    console.forgive("404")  # Bob, once gone
