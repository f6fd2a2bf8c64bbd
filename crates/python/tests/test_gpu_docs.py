"""The manual's examples that use PyTorch. Without a GPU, those that need one are left out."""

import pytest
from manual import PAGES, examples, run_in_turn

torch = pytest.importorskip("torch", reason="needs PyTorch")


def test_examples(tmp_path_factory):
    assert "docs/pytorch.md" in PAGES
    for page in PAGES:
        found = examples(page, of_torch=True)
        if runnable := [it for it in found if torch.cuda.is_available() or "cuda" not in it.source]:
            run_in_turn(runnable, tmp_path_factory.mktemp("page"))
