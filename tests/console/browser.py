"""Headless Chromium, and the console's page as a user handles it."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

# Without these Chromium calls home at every start.
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
WIDE, NARROW = {"width": 1400, "height": 860}, {"width": 390, "height": 800}


def find_chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def chromium():
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=FLAGS)
        yield browser
        browser.close()


class Console:
    def __init__(self, page):
        self.page = page
        self.errors = []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))

    def __getitem__(self, id):
        return self.page.locator(f"#{id}")

    def open(self, server):
        self.page.goto(f"http://127.0.0.1:{server.addresses['console'][1]}/")
        expect(self["status"]).to_have_text("Live")
        return self

    def press(self, label):
        self.page.get_by_role("button", name=label).first.click()

    def join(self, name):
        self["name"].fill(name)
        self.press("Join")
        expect(self["find-me"]).to_have_text(name)

    def evaluate(self, expression):
        """JavaScript in which `session` and `stage` are the page's own."""
        modules = "const { session, stage } = await import('/static/main.js')"
        return self.page.evaluate(f"async () => {{ {modules}; return {expression}; }}")

    def pixel(self, x, y):
        return dict(zip("xy", self.evaluate(f"session.camera.toPixel([{x}, {y}])"), strict=True))

    def click(self, x, y):
        self["map"].click(position=self.pixel(x, y))

    def double_click(self, x, y):
        self["map"].dblclick(position=self.pixel(x, y))
