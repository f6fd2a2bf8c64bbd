"""The manual's links, and its Python examples. `test_gpu_docs.py` runs those that need PyTorch."""

import re

import pytest
from manual import PAGES, examples, run_in_turn
from support import ROOT


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page, of_torch=False)])
def test_examples(page, tmp_path):
    run_in_turn(examples(page, of_torch=False), tmp_path)


def prose(path):
    return re.sub(r"^```.*?^```", "", path.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(path):
    """The names that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links():
    assert "docs/tutorial.md" in PAGES
    broken = []
    for page in PAGES:
        path = ROOT / page
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub(r"`[^`\n]*`", "", prose(path))):
            name, _, anchor = link.partition("#")
            target = path.parent / name if name else path
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page}: {link}")
    assert not broken
