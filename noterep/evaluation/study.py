"""From a cohort and its events to each task's labels and the baselines' features."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from noterep.core.arrays import TIME
from noterep.core.errors import InputError
from noterep.evaluation.plan import Skipped
from noterep.evaluation.settings import EvaluationSettings
from noterep.ingest.records import EVENTS
from noterep.ingest.times import TimeReader, read_moment
from noterep.timeline.labels import PAPER_TASKS, Labels, Timeline, is_event_task
from noterep.warehouse.reader import Warehouse


@dataclass(frozen=True)
class Study:
    labels: dict[str, Labels]
    prior_codes: csr_array
    skipped: list[Skipped]
    remarks: list[str]


def make_study(
    config: EvaluationSettings, cohort: pa.Table, label_columns: Sequence[str], warehouse: Warehouse
) -> Study:
    """Works out each task's labels and the baseline `prior_codes`, with remarks on them.

    A label column wins over a built-in task of the same name.
    """
    tasks = list(dict.fromkeys(config.evaluation.tasks or label_columns or PAPER_TASKS))
    from_events = [task for task in tasks if task not in label_columns]
    if unknown := [task for task in from_events if not is_event_task(task)]:
        raise InputError(
            f"evaluation.tasks: there is no task {', '.join(unknown)}. The tasks are mortality, admission, er_visit, "
            f"ccs_N for a CCS category N, and the cohort's label columns ({', '.join(label_columns) or 'none'})."
        )
    events = warehouse.read(EVENTS)
    timeline = Timeline(cohort, events, config.timezone)
    labels = {task: Labels.from_column(cohort[task]) for task in tasks if task in label_columns}
    skipped, remarks = [], [_about_codes(timeline.code_counts())]
    if events["event_time"].null_count == len(events):
        skipped = [Skipped(task, None, "the warehouse has no events") for task in from_events]
    elif from_events:
        data_end = _data_end(config, events)
        local = data_end.astimezone(ZoneInfo(config.timezone))
        source = (
            "cohort.data_end" if config.cohort.data_end else "the latest event; cohort.data_end overrides it"
        )
        remarks.append(f"The data is taken to end at {local:%Y-%m-%d %H:%M} {config.timezone} ({source}).")
        end = pa.scalar(data_end, TIME).value
        labels |= {task: timeline.labels(task, config.cohort.horizon, end) for task in from_events}
    if config.cohort.index_time == "record_end":
        remarks.append(
            "Index times are counted back from each record's end, as in the paper. No one knows that end in "
            "advance, so these scores flatter, those for mortality most."
        )
    in_order = {task: labels[task] for task in tasks if task in labels}
    return Study(in_order, timeline.prior_codes(config.cohort.lookback), skipped, remarks)


def _data_end(config: EvaluationSettings, events: pa.Table) -> datetime:
    """Finds when the data ends: at `cohort.data_end`, or else at the latest event.

    As for an event, a date means the end of that day.
    """
    if not (text := config.cohort.data_end):
        return pc.max(events["event_time"]).as_py()
    read_moment(text, config.timezone, "cohort.data_end")  # for its message
    return TimeReader(config.timezone).read(pa.array([text.strip()]), "cohort.data_end", late=True)[0].as_py()


def _about_codes(counts: dict[str, int]) -> str:
    if not any(counts.values()):
        return "The cohort's patients have no diagnoses, so the baseline prior_codes scores 0.5."
    return (
        f"Of the cohort's {sum(counts.values()):,} diagnoses, {counts['unmapped']:,} are unmapped to CCS and "
        f"{counts['ambiguous']:,} are ambiguous for want of a code system; neither kind is used."
    )
