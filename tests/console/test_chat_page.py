"""The chat, and your own player across reloads, in a real browser."""

import itertools

import pytest
from playwright.sync_api import expect

from tests.console.browser import SIZES

pytestmark = pytest.mark.slow

_numbers = itertools.count()


@pytest.fixture(params=SIZES)
def join(request, new_console, server):
    def join(stem):
        console = new_console(**SIZES[request.param]).open(server)
        console.name = f"{stem}{next(_numbers)}"
        console.join(console.name)
        return console

    return join


def say(console, *lines):
    """With no wait in between."""
    console["words"].focus()
    for line in lines:
        console.page.keyboard.insert_text(line)
        console.page.keyboard.press("Enter")


def test_a_whisper_typed_right_after_a_line_stays_private_and_outlasts_a_reload(join):
    ann, bob, eve = join("A:nn"), join("Bob"), join("Eve")
    say(ann, f"hello {bob.name}", f"/{bob.name} secret")
    whisper = f"{ann.name} whispers to {bob.name}: secret"
    for console in ann, bob:
        expect(console["chat"].locator(".whisper")).to_have_text([whisper])
    say(ann, f"bye {bob.name}")
    expect(eve["chat"]).to_contain_text(f"hello {bob.name}{ann.name}: bye {bob.name}")
    expect(eve["chat"]).not_to_contain_text("secret")
    bob.page.reload()
    expect(bob["find-me"]).to_have_text(bob.name)
    expect(bob["chat"].locator(".whisper")).to_have_text([whisper])
    expect(bob["chat"].get_by_text(f"bye {bob.name}")).to_have_count(1)


def test_a_refused_line_stays_in_the_box(join):
    ann = join("Ann")
    for line, why in ("/Nobody psst", "Nobody is not online"), ("🙂", "GBK"):
        say(ann, line)
        expect(ann["chat"]).to_contain_text(why)
        expect(ann["words"]).to_have_value(line)


def test_your_player_comes_back_after_two_quick_reloads(join):
    ann = join("Ann")
    ann.page.reload()
    expect(ann["status"]).to_have_class("live")
    ann.page.reload()
    expect(ann["find-me"]).to_have_text(ann.name)


def test_a_second_chase_after_a_reload_replaces_the_first_wolf(join):
    ann = join("Ann")
    for _ in range(2):
        with ann.page.expect_response("**/api/spawn"):
            ann.press("Monster chase")
        expect(ann["subject"]).to_contain_text("Remove")
        ann.page.reload()
        expect(ann["find-me"]).to_have_text(ann.name)
    assert ann.call("DELETE", "monsters")["removed"] == 1
