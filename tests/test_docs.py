import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from m2sim.settings.loading import FIELDS

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def test_the_plugin_example_passes_in_a_project_of_its_own(tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/client.md").read_text(), re.S)
    (tmp_path / "test_example.py").write_text(next(b for b in blocks if "m2sim_server" in b))
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:asyncio"]
    assert (
        "1 passed" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_tests_named_exist_in_the_files_linked(page):
    for name, file in re.findall(r"`(test_\w+)`(?:\]\(([\w./-]+)\))?", page.read_text()):
        assert file, f"link {name} to its file"
        assert f"def {name}(" in (page.parent / file).read_text(), f"{name} is not in {file}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_the_settings_named_exist(page):
    text = page.read_text()
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), anchor
    sections = "|".join({key.split(".")[0] for key in FIELDS})
    named = set(re.findall(rf"`((?:{sections})\.(?!py`|md`|png`)\w+)[` =]", text))
    assert named - FIELDS.keys() == set()


def test_the_readmes_lead_to_every_page():
    pages = {f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md")}
    for readme in ROOT.glob("README*.md"):
        assert pages - set(re.findall(r"docs/[\w.-]+\.md", readme.read_text())) == set()


def test_the_changelog_starts_with_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert re.search(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.M)[1] == version
