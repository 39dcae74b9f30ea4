"""`run` at the scale of Dubois et al., from annotated notes. It takes tens of minutes.

The small size is the hospital's own config, whose rows see a year of notes. In the large one they see all of them.
"""

import re
from collections.abc import Iterator

from benchmarks.commands import ALL_NOTES, fresh_hospital, noterep, time_command
from benchmarks.harness import Comparison, Options

NOTES = 2_735_000


def run(options: Options) -> Iterator[Comparison]:
    for size in options.sizes:
        config = fresh_hospital(options, NOTES)
        timed = time_command(options, noterep("run", config, ALL_NOTES if size == "large" else ()))
        corpus = re.findall(r"vocabulary: (.*)", timed.output)[0]
        for step, measurement in timed.steps.items():
            yield Comparison(step, corpus, measurement)
        yield Comparison(
            "run", corpus, timed.whole, remark=f"{timed.peak_disk_bytes / 1e9:.1f} GB of disk at most"
        )
