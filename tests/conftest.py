import os
from functools import cache
from pathlib import Path

import pytest

from tests.hospital import Site


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keeps each file's tests in one process, and all that need Spark with its one session."""
    for item in items:
        needs_spark = "spark" in item.fixturenames or item.name.endswith("[spark]")
        item.add_marker(pytest.mark.xdist_group("spark" if needs_spark else item.path.stem))


@pytest.fixture(scope="session")
def spark():
    """One session for all tests, in a zone that no test's data uses, so that leaning on it shows."""
    from noterep.engine.session import spark_session

    # Tests run small, short queries, for which the optimising compiler and generated code cost more than they save.
    session = spark_session(
        {
            "spark.sql.session.timeZone": "Asia/Kathmandu",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=512m",
            "spark.sql.codegen.wholeStage": False,
        }
    )
    yield session
    session.stop()


@pytest.fixture(params=["local", pytest.param("spark", marks=pytest.mark.slow)])
def engine(request, monkeypatch):
    """Runs a test once on each engine: every `Site`'s commands use it. Without this fixture they run locally."""
    if request.param == "spark":
        request.getfixturevalue("spark")
    monkeypatch.setattr(Site, "engine", request.param)
    return request.param


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets that NOTEREP_DATA names."""
    if not os.environ.get("NOTEREP_DATA"):
        pytest.skip("NOTEREP_DATA is not set")
    return Path(os.environ["NOTEREP_DATA"])


@pytest.fixture(scope="session")
def fitted_by(request, tmp_path_factory):
    """Gives a small hospital after one `run` on an engine."""

    @cache
    def fit(engine):
        if engine == "spark":
            request.getfixturevalue("spark")
        site = Site(tmp_path_factory.mktemp("fitted") / "a site é%20{1}").create()
        site.do("run", engine=engine)
        return site

    return fit


@pytest.fixture
def fitted(request, fitted_by):
    """That hospital, as the test's engine wrote it."""
    return fitted_by(request.getfixturevalue("engine") if "engine" in request.fixturenames else "local")


@pytest.fixture
def site(fitted, tmp_path):
    """A copy of that, for a test that changes it."""
    return fitted.copy_to(tmp_path / "site")
