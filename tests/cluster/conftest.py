import os

import pytest

from tests.cluster.servers import object_store


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """An S3 server, and this process set up for it as a user's shell would be."""
    with pytest.MonkeyPatch.context() as patches:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patches.delenv(name)
        patches.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patches.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        with object_store(tmp_path_factory.mktemp("s3")) as variables:
            for name, value in variables.items():
                patches.setenv(name, value)
            yield variables
