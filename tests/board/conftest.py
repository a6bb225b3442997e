import shutil

import pytest

from tests.board.world import World, make_world
from tests.browser import browser as browser


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    return make_world(tmp_path_factory.mktemp("world"))


@pytest.fixture
def own_world(world, tmp_path):
    """A copy that a test may damage."""
    return World(shutil.copytree(world.root, tmp_path / "world"))
