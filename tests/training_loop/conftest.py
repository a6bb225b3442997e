import pytest

from tests.docs.models import CLIMATE, save_speaker


@pytest.fixture(scope="session")
def speaker(tmp_path_factory):
    """The folder of a chat model that names four topics equally often."""
    folder = tmp_path_factory.mktemp("models") / "speaker"
    save_speaker(folder, CLIMATE, chat=True, seed=0)
    return folder
