import os
import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The folder in which `noterep demo` ran, in a process of its own. Tests only read it."""
    folder = tmp_path_factory.mktemp("demo")
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYSPARK_")}
    subprocess.run([sys.executable, "-m", "noterep", "demo"], cwd=folder, env=environment, check=True)
    return folder
