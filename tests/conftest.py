import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def spark():
    """One session for all tests, in a zone that no test's data uses, so that leaning on it shows."""
    from noterep.session import spark_session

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


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets that NOTEREP_DATA names."""
    if not os.environ.get("NOTEREP_DATA"):
        pytest.skip("NOTEREP_DATA is not set")
    return Path(os.environ["NOTEREP_DATA"])


@pytest.fixture(scope="session")
def fitted(spark, tmp_path_factory):
    """A small hospital after one `run`. Spark wrote its tables, so later commands mix both writers' files."""
    from tests.hospital import Site, as_if_large

    site = Site(tmp_path_factory.mktemp("fitted") / "a site é%20{1}").create()
    with as_if_large():
        site.do("run")
    return site


@pytest.fixture
def site(fitted, tmp_path):
    """A copy of that, for a test that changes it."""
    return fitted.copy_to(tmp_path / "site")
