import pytest

from tests.models.clinic import create, night, records


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """The clinic after `run`, `train` and one night. Tests only read it."""
    site = create(tmp_path_factory.mktemp("served") / "site", *records())
    site.do("run")
    site.do("train")
    night(site, 290)
    return site


@pytest.fixture
def clinic(served, tmp_path):
    return served.copy_to(tmp_path / "site")
