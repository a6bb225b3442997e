import pytest

from tests.browser import browser as browser
from tests.report.made_up import make_pack


@pytest.fixture(scope="session")
def pack(tmp_path_factory):
    return make_pack(tmp_path_factory.mktemp("packs") / "made-up")
