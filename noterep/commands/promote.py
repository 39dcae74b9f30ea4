"""`promote`: switches a feature set to another version, forwards or back, with its vectors up to date."""

from noterep.config import Config
from noterep.features.featurize import bring_up_to_date, expect_vectors
from noterep.job import Job


def promote(job: Job[Config], name: str, version: int) -> None:
    state = job.warehouse.state
    state.version_of(name, version)
    state.feature_sets[name].promoted = version
    expect_vectors(job)
    bring_up_to_date(job, name, version)
    job.progress.say(f"{name}: version {version} is in use")
