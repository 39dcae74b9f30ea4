"""`promote`: switches a feature set to another version, forwards or back, with its vectors up to date."""

from noterep.pipeline.featurize import bring_up_to_date
from noterep.pipeline.job import Job


def promote(job: Job, name: str, version: int) -> None:
    state = job.warehouse.state
    state.version_of(name, version)
    state.feature_sets[name].promoted = version
    bring_up_to_date(job, name, version)
    job.progress.say(f"{name}: version {version} is in use")
