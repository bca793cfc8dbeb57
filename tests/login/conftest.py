import pytest

from m2sim.runtime.child import running


@pytest.fixture(scope="session")
def server():
    """One server with default settings. Tests keep to their own names."""
    with running(["serve", "--port=0"]) as child:
        yield child


@pytest.fixture(scope="session")
def strict_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("strict")


@pytest.fixture(scope="session")
def strict(strict_folder):
    """One server that stores, demands certs and shows a notice."""
    settings = [
        "--set=login.required=true",
        "--set=login.notice=欢迎\nBe kind",
        "--set=log.level=debug",
    ]
    with running(["serve", "--port=0", "--data", strict_folder, *settings]) as child:
        yield child
