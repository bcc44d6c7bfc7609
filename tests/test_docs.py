import re
import tomllib
from pathlib import Path

import pytest

from aurelio.core.settings import Settings
from scripts import command_reference, settings_reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_lead_somewhere_and_example_settings_load(page):
    text = page.read_text(encoding="utf-8")
    prose = re.sub(r"^    .*|`[^`\n]*`", "", text, flags=re.MULTILINE)
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    for example in re.findall(r"^```toml\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        Settings.model_validate(tomllib.loads(example))


@pytest.mark.parametrize("script", [command_reference, settings_reference], ids=["commands", "settings"])
def test_a_generated_page_is_current(script):
    assert script.PAGE.read_text("utf-8") == script.reference(), f"Run: python {script.__file__}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
