"""`annotate`: finds the concepts in the notes that have not been annotated, and gives them to the encoders."""

from noterep.config import Config
from noterep.features.encodings.encode import encode_all, expect_encoding
from noterep.job import Job
from noterep.text.annotate import annotate_all


def annotate(job: Job[Config]) -> None:
    expect_encoding(job)
    annotate_all(job, words="words" in job.config.tokens_asked_for)
    encode_all(job)
