"""Every text in the pages' files has its Chinese. The browser tests check what is really shown."""

import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CHINESE = re.compile("[一-龥]")
# A capitalised word, or two words in a row. Code has those only in the names below.
PROSE = re.compile(r"(?<![\w.#-])[A-Z][a-z]+\b|\b[a-z]+ [a-z]{2,}\b")
CODE = {"Enter", "Escape", "Home", "End", "Backspace", "Shift", "horse run"}
TOKEN = re.compile(r'//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"(:?)|`|\bt\(|[(){}]')
TEMPLATE = re.compile(r"((?:\\.|\$(?!{)|[^`$\\])*)(`|\${)")


def untranslated_in_script(source):
    """English outside `t(...)`, and any `t(...)` that has English and no Chinese."""
    found, opened, at = [], [], 0  # `opened` holds each bracket that is open, and where
    while token := TOKEN.search(source, at):
        text, at, literal = token[0], token.end(), ""
        if text in ("t(", "(", "{"):
            opened.append((text, token.start()))
        elif text.startswith('"'):
            is_key = token[1]
            literal = "" if is_key else text[1:-1]
        elif text in (")", "}"):
            bracket, start = opened.pop()
            call = source[start:at]
            if bracket == "t(" and PROSE.search(call) and not CHINESE.search(call):
                found.append(call)
            text = "`" if bracket == "${" else text
        if text == "`":
            part = TEMPLATE.match(source, at)
            literal, at = part[1], part.end()
            if part[2] == "${":
                opened.append(("${", at))
        is_translated = any(bracket == "t(" for bracket, _ in opened)
        is_selector = re.search(
            r"(querySelector(All)?|closest|matchMedia)\($", source[: token.start()][-20:]
        )
        if PROSE.search(literal) and not (is_translated or is_selector or literal in CODE):
            found.append(literal)
    return found


class Markup(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.untranslated, self.opened = [], [("", {})]
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag not in ("input", "img", "link", "meta", "br"):
            self.opened.append((tag, attributes))
        for name in ("title", "aria-label", "placeholder", "alt", "label"):
            self.check(attributes.get(name) or "", attributes.get(f"data-zh-{name}", ""))

    def handle_endtag(self, tag):
        self.opened.pop()

    def handle_data(self, text):
        tag, attributes = self.opened[-1]
        if tag not in ("kbd", "code") and text.strip() != "m2sim":
            self.check(text, attributes.get("data-zh", ""))

    def check(self, english, chinese):
        if re.search("[A-Za-z]{2}", english) and not CHINESE.search(english + chinese):
            self.untranslated.append(english)


def untranslated(suffix, source):
    return untranslated_in_script(source) if suffix == ".js" else Markup(source).untranslated


def test_every_text_has_its_chinese():
    paths = [*ROOT.glob("m2sim/*/static/*"), *ROOT.glob("gate/static/*")]
    files = [path for path in paths if path.suffix in (".js", ".html")]
    assert len(files) > 30
    missing = {str(path): untranslated(path.suffix, path.read_text("utf-8")) for path in files}
    assert {name: texts for name, texts in missing.items() if texts} == {}


@pytest.mark.parametrize(
    ("suffix", "source"),
    [
        (".js", 'button("Kick")'),
        (".js", 'toast(`${t("Ann", "安")} is gone`)'),
        (".js", 't("Kick", "Kick")'),
        (".html", "<button>Kick</button>"),
        (".html", '<button title="Kick" data-zh="踢">Kick</button>'),
    ],
)
def test_a_text_without_its_chinese_is_found(suffix, source):
    assert len(untranslated(suffix, source)) == 1
