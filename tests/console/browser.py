"""Headless Chromium, and the console's page as a user handles it."""

import re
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
SIZES = {
    "desk": {"viewport": WIDE},
    "phone": {"viewport": NARROW, "has_touch": True, "is_mobile": True},
}


def find_chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def chromium():
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=FLAGS)
        yield browser
        browser.close()


class HeldAnswer:
    """The server acts on the next such request at once, but the page hears only on `release`."""

    def __init__(self, page, url):
        self.page, self.held = page, []
        page.route(url, lambda route: self.held.append((route, route.fetch())), times=1)

    def release(self):
        while not self.held:
            self.page.wait_for_timeout(20)
        [(route, response)] = self.held
        route.fulfill(response=response)


class Console:
    def __init__(self, page):
        self.page = page
        self.errors = []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))

    def __getitem__(self, id):
        return self.page.locator(f"#{id}")

    def open(self, server):
        self.url = f"http://127.0.0.1:{server.addresses['console'][1]}/"
        self.page.goto(self.url)
        expect(self["status"]).to_have_class("live")
        return self

    def forgive(self, pattern):
        """For the errors that the test itself provoked."""
        self.errors[:] = [line for line in self.errors if not re.search(pattern, line)]

    def english(self):
        """Texts on show, titles and labels that have an English word."""
        texts = self.page.evaluate("""() => [...document.querySelectorAll("body *")]
            .filter((it) => it.checkVisibility())
            .filter((it) => !it.closest("code, kbd, #language, #files dd, #map-picker"))
            .flatMap((it) => [
                ...[...it.childNodes].map((node) => node.nodeType === Node.TEXT_NODE && node.data),
                it.title, it.ariaLabel, it.placeholder,
            ]).filter(Boolean)""")
        return [it for it in texts if re.search(r"(?<![\w.@])[A-Za-z][a-z]{2,}\b(?![.*])", it)]

    def call(self, method, path, **fields):
        """Uses the API behind the page's back."""
        reply = self.page.request.fetch(f"{self.url}api/{path}", method=method, data=fields or None)
        assert reply.ok, reply.text()
        return reply.json()

    def press(self, label):
        self.button(label).click()

    def join(self, name):
        self["name"].fill(name)
        self.press("Join")
        expect(self["find-me"]).to_have_text(name)

    def double_press(self, button):
        """Slowly enough for the page to react to the first half."""
        button.scroll_into_view_if_needed()
        box, mouse = button.bounding_box(), self.page.mouse
        mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        for count in (1, 2):
            mouse.down(click_count=count)
            mouse.up(click_count=count)
            self.page.wait_for_timeout(150)

    def button(self, label):
        return self.page.get_by_role("button", name=label).first

    def tab(self, name):
        """In a wide window Play and Inspect have no tab, and are always there."""
        if (tab := self.page.locator(f"nav [data-tab={name.lower()}]")).is_visible():
            tab.click()

    def answer(self, label):
        """Press a button of the dialog that is open."""
        self.page.get_by_role("dialog").get_by_role("button", name=label, exact=True).click()

    def choose(self, text):
        """Search in the dialog that is open, and take the first match."""
        self["chooser"].get_by_role("searchbox").fill(text)
        self.page.keyboard.press("Enter")

    def show_map(self, id):
        self["map-picker"].click()
        self.choose(id)
        expect(self["map-picker"]).to_have_attribute("value", id)

    def evaluate(self, expression):
        """JavaScript in which `session`, `stage` and `search` are the page's own."""
        modules = "const { session, stage, search } = await import('/static/main.js')"
        return self.page.evaluate(f"async () => {{ {modules}; return {expression}; }}")

    def wait_until(self, condition):
        """JavaScript, as for `evaluate`."""
        self.evaluate("void (window.session = session)")
        self.page.wait_for_function(f"() => {condition}", polling=50)

    def hold(self, path):
        return HeldAnswer(self.page, f"**/api/{path}")

    def record(self, id):
        """Keep every text that it shows from now on, since a busy machine may miss a brief one."""
        self[id].evaluate("""(element) => {
            element.shown = "";
            const keep = () => (element.shown += element.textContent);
            new MutationObserver(keep).observe(element, { childList: true, subtree: true });
        }""")

    def wait_until_it_has_shown(self, id, pattern):
        matches = "([id, pattern]) => RegExp(pattern, 's').test(document.getElementById(id).shown)"
        self.page.wait_for_function(matches, arg=[id, pattern], polling=50)

    def pixel(self, x, y):
        return dict(zip("xy", self.evaluate(f"session.camera.toPixel([{x}, {y}])"), strict=True))

    def colour_at(self, x, y):
        """The name in the palette of the colour that is drawn in the middle of a cell."""
        return self.evaluate(f"""(() => {{
            stage.draw(performance.now());
            const pixel = session.camera.toPixel([{x}, {y}]);
            const rgb = map.getContext("2d").getImageData(...pixel, 1, 1).data.slice(0, 3);
            const hex = "#" + [...rgb].map((part) => part.toString(16).padStart(2, "0")).join("");
            const isDrawn = (name) => getComputedStyle(map).getPropertyValue("--" + name) === hex;
            return ["floor", "wall", "slow", "door"].find(isDrawn);
        }})()""")

    def double_tap(self, x, y):
        """Made in the page, because a busy machine could not send two presses in time."""
        self.evaluate(f"""(() => {{
            const [u, v] = session.camera.toPixel([{x}, {y}]);
            const box = map.getBoundingClientRect();
            const at = {{ clientX: box.x + u, clientY: box.y + v, pointerId: 1 }};
            for (const type of ["pointerdown", "pointerup", "pointerdown", "pointerup"])
                map.dispatchEvent(new PointerEvent(type, at));
        }})()""")

    def click(self, x, y):
        self["map"].click(position=self.pixel(x, y))
