"""The Python examples of the manual. Those of one page run in turn, in one namespace."""

import re

import pytest
from support import run_python

EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page",
    ["README.md"]
    + [
        f"docs/{name}.md" for name in ("python", "dask", "missing-data", "bounds", "hdf5", "xarray")
    ],
)
def test_examples(root, page, tmp_path):
    examples = EXAMPLE.findall((root / page).read_text())
    # `test_gpu.py` makes the calls of those that need a GPU.
    runnable = [example for example in examples if "import torch" not in example]
    assert runnable
    run_python("\n".join(runnable), cwd=tmp_path)
