"""`run`, `refresh` and `evaluate` at the scale of Dubois et al., from annotated notes. It takes tens of minutes.

The small size is the hospital's own config, whose rows see a year of notes. In the large one they see all of them.
Each runs on the engine that the job chooses, and then on Spark.
"""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import product
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.commands import ALL_NOTES, fresh_hospital, noterep, time_command
from benchmarks.harness import Comparison, Options
from noterep.core.arrays import with_columns

NOTES = 2_735_000
NEW_NOTES = 2_735  # on the night


def run(options: Options) -> Iterator[Comparison]:
    for size, engine in product(options.sizes, ("engine=auto", "engine=spark")):
        config, settings = fresh_hospital(options, NOTES), [engine, *ALL_NOTES * (size == "large")]
        night = config.with_name("mentions") / "night.parquet"
        night.unlink(missing_ok=True)
        timed = time_command(options, noterep("run", config, settings))
        corpus = re.findall(r"vocabulary: (.*)", timed.output)[0] + f", {engine}"
        for step, measurement in timed.steps.items():
            yield Comparison(step, corpus, measurement)
        yield Comparison(
            "run", corpus, timed.whole, remark=f"{timed.peak_disk_bytes / 1e9:.1f} GB of disk at most"
        )

        last_day = _last_day(night.parent)
        first = time_command(options, noterep("refresh", config, settings, f"--as-of={last_day}"))
        yield Comparison("the first refresh", corpus, first.whole)
        _deliver(night, last_day)
        as_of = f"--as-of={last_day + timedelta(days=1)}"
        nightly = time_command(options, noterep("refresh", config, settings, as_of))
        yield Comparison("refresh", f"{NEW_NOTES:,} new notes", nightly.whole)

        # The hospital's own cohort, whose rows have a future to predict.
        evaluated = time_command(
            options, noterep("evaluate", config, [engine], f"--out={config.with_name('results')}")
        )
        for step, measurement in evaluated.steps.items():
            yield Comparison(step, corpus, measurement)
        yield Comparison("evaluate", "the paper's protocol", evaluated.whole)


def _last_day(mentions: Path) -> date:
    return pc.max(pq.read_table(min(mentions.iterdir()), columns=["note_time"])["note_time"]).as_py().date()


def _deliver(night: Path, day: date) -> None:
    """Some stored notes again, as new notes of that day."""
    rows = pq.read_table(min(night.parent.iterdir())).drop_columns("available_time")
    note_ids = rows["note_id"].cast(pa.string())
    chosen = pc.is_in(note_ids, pc.unique(note_ids)[::17][:NEW_NOTES])
    new_ids = pc.binary_join_element_wise(note_ids.filter(chosen), "night", "-")
    pq.write_table(with_columns(rows.filter(chosen), note_id=new_ids, note_time=f"{day} 12:00"), night)
