"""The pages of the manual and their examples, in a checkout or in the folder for a GPU host."""

import re
from typing import NamedTuple

from support import ROOT, run_python

PAGES = sorted(str(it.relative_to(ROOT)) for it in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")))
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)


class Example(NamedTuple):
    source: str
    # What the page says that it prints, in a text block right after it.
    output: str


def examples(page, *, of_torch):
    """A page's Python examples that use PyTorch, or else those that do not."""
    found = map(Example._make, EXAMPLE.findall((ROOT / page).read_text()))
    return [example for example in found if ("torch" in example.source) == of_torch]


def run_in_turn(examples, folder):
    """Runs examples in one namespace, in a folder that has the samples."""
    (folder / "tests").symlink_to(ROOT / "tests")
    printed = run_python("\n".join(example.source for example in examples), cwd=folder)
    for example in examples:
        assert example.output in printed
