"""`export`: the promoted features with their labels, and the concept vectors, as files for other tools."""

from collections.abc import Sequence
from pathlib import Path

from noterep.config import Config
from noterep.core.errors import InputError
from noterep.evaluation.export import export_promoted
from noterep.job import Job


def export(job: Job[Config], out: Path, formats: Sequence[str], feature_sets: Sequence[str]) -> None:
    if not (names := list(dict.fromkeys(feature_sets or job.config.feature_sets))):
        raise InputError("feature_sets: there is none to export.")
    export_promoted(job, names, out, formats)
