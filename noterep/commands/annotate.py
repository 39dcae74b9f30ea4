"""`annotate`: finds the concepts in the notes that have not been annotated."""

from noterep.config import Config
from noterep.job import Job
from noterep.text.annotate import annotate_all


def annotate(job: Job[Config]) -> None:
    annotate_all(job, words="words" in job.config.tokens_asked_for)
