import pytest

from tests.deploy.image import Image
from tests.processes.conftest import launch

__all__ = ["launch"]


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    return Image(tmp_path_factory.mktemp("image"))
