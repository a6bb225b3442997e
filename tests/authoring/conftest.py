import shutil
from pathlib import Path

import pytest

from harness import load_pack
from tests.browser import browser as browser


@pytest.fixture
def draft(tiny_pack):
    """A copy of the tiny pack, with topics and baselines but no lock."""
    return load_pack(shutil.copytree(tiny_pack, Path("tiny").resolve()))
