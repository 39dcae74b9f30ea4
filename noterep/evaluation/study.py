"""From a cohort and its events to each task's labels and the baselines' features."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, vstack

from noterep.core.arrays import TIME, mask, microseconds
from noterep.core.errors import InputError
from noterep.evaluation.plan import Skipped
from noterep.ingest.records import EVENTS
from noterep.ingest.times import TimeReader, read_moment
from noterep.timeline.coverage import Span, find_spans
from noterep.timeline.labels import PAPER_TASKS, Labels, built_in_task, kind_of, timelines
from noterep.timeline.settings import Cohort, Task
from noterep.timeline.stored import CohortRows
from noterep.warehouse.reader import Warehouse


@dataclass(frozen=True)
class Study:
    labels: dict[str, Labels]
    horizons: dict[str, timedelta | None]  # None for a label column
    prior_codes: csr_array
    skipped: list[Skipped]
    remarks: list[str]


def has_task(cohort: CohortRows, name: str) -> bool:
    return name in cohort.labels or name in cohort.settings.tasks or built_in_task(name) is not None


def require_tasks(cohorts: Sequence[CohortRows], names: Sequence[str], key: str) -> None:
    """Refuses the names that are a task of none of the cohorts. `key` says where they were given."""
    if unknown := [name for name in names if not any(has_task(cohort, name) for cohort in cohorts)]:
        own = dict.fromkeys(name for cohort in cohorts for name in (*cohort.settings.tasks, *cohort.labels))
        raise InputError(
            f"{key}: there is no task {', '.join(unknown)}. The tasks are mortality, admission, er_visit, "
            f"ccs_N for a CCS category N, and the cohort's tasks and label columns ({', '.join(own) or 'none'})."
        )


def make_study(
    warehouse: Warehouse, cohort: CohortRows, named: Sequence[str] | None, lookback: timedelta
) -> Study:
    """Works out the labels of the named tasks that the cohort has, and the baseline `prior_codes`, with remarks.

    Left unnamed, the tasks are the cohort's own, or else the paper's. A label column wins over a built-in task.
    """
    rows, settings, timezone = cohort.rows, cohort.settings, warehouse.state.timezone
    blank = [name for name in cohort.labels if rows[name].null_count == len(rows)]
    has_columns = len(blank) < len(cohort.labels)
    usual = list(settings.tasks) or (cohort.labels if has_columns else [*blank, *PAPER_TASKS])
    names = [name for name in dict.fromkeys(named or usual) if has_task(cohort, name)]
    defined = {
        name: settings.tasks.get(name) or built_in_task(name) for name in names if name not in cohort.labels
    }
    tasks = {name: task for name, task in defined.items() if task}
    horizons = {name: tasks[name].horizon or settings.horizon if name in tasks else None for name in names}
    spans = _spans(warehouse, settings, {kind_of(event) for task in tasks.values() for event in task.events})
    skipped = [Skipped(name, None, "the cohort's column is blank") for name in names if name in blank]
    if not warehouse.count_rows(EVENTS):
        skipped += [Skipped(name, None, "the warehouse has no events") for name in tasks]
        tasks = {}
    for name, task in tasks.items():
        if lacking := [kind for kind in map(kind_of, task.events) if kind not in spans]:
            skipped.append(Skipped(name, None, _lacking(lacking[0])))

    labels, codes, counts = _from_events(warehouse, cohort, tasks, spans, lookback)
    labels |= {name: Labels.from_column(rows[name]) for name in names if name in cohort.labels}
    in_order = {
        name: _within_training_time(labels[name], cohort, horizons[name] or settings.horizon)
        for name in names
        if name in labels
    }
    remarks = [_about_codes(counts), *_about_ends(settings, spans, timezone), *_about_hindsight(cohort)]
    if has_columns and not (named or settings.tasks) and warehouse.has(EVENTS):
        remarks.append(
            f"The tasks are the cohort's columns {', '.join(cohort.labels)}. If any is no outcome, or to predict "
            "events such as mortality, name the tasks in `evaluation.tasks`."
        )
    return Study(in_order, horizons, codes, skipped, remarks)


def _from_events(
    warehouse: Warehouse,
    cohort: CohortRows,
    tasks: Mapping[str, Task],
    spans: Mapping[str, Span],
    lookback: timedelta,
) -> tuple[dict[str, Labels], csr_array, Counter[str]]:
    """Gives the tasks' labels, the prior codes and the counts of codes.

    In a split by time, the training rows get the labels that were known at that time.
    """
    places, codes, counts = [], [], Counter[str]()
    parts: dict[str, list[Labels]] = {name: [] for name in tasks}
    for own, timeline in timelines(warehouse, cohort.rows, cohort.settings.at):
        places.append(own)
        codes.append(timeline.prior_codes(lookback))
        counts.update(timeline.code_counts())
        earlier = timeline.as_known_at(cohort.test_after) if cohort.test_after else None
        for name, task in tasks.items():
            asked = (task.events, task.horizon or cohort.settings.horizon, spans)
            labels = timeline.labels(*asked)
            parts[name].append(
                earlier.labels(*asked).where(_is_training(cohort)[own], labels) if earlier else labels
            )
    order = np.argsort(np.concatenate(places))
    gathered = {name: Labels.gathered(own, order) for name, own in parts.items()}
    return gathered, csr_array(vstack(codes, "csr")[order]), counts


def _within_training_time(labels: Labels, cohort: CohortRows, horizon: timedelta) -> Labels:
    """Makes the training labels unknown whose horizon reaches into the time of the test rows."""
    if not cohort.test_after:
        return labels
    is_late = microseconds(cohort.rows["index_time"]) > pa.scalar(cohort.test_after - horizon, TIME).value
    passing = {"A training row's horizon passes test_after": is_late & _is_training(cohort)}
    return Labels(labels.outcome, passing | labels.unknown)


def _is_training(cohort: CohortRows) -> np.ndarray:
    return mask(pc.equal(cohort.rows["split"], "train"))


def _spans(warehouse: Warehouse, settings: Cohort, kinds: set[str]) -> dict[str, Span]:
    """Finds the time for which the source has each kind of event.

    `data_end` overrides its end. As for an event, a date there means the end of that day.
    """
    spans, timezone = find_spans(warehouse, kinds) if kinds else {}, warehouse.state.timezone
    if not (text := settings.data_end):
        return spans
    read_moment(text, timezone, "cohort.data_end")  # for its message
    end = TimeReader(timezone).read(pa.array([text.strip()]), "cohort.data_end", late=True)[0].value
    return {kind: span._replace(end=end) for kind, span in spans.items()}


def _lacking(kind: str) -> str:
    what = "diagnoses that map to a CCS category" if kind == "diagnosis" else f"dated events of kind {kind}"
    return f"the warehouse has no {what}, so its labels are unknown"


def _about_ends(settings: Cohort, spans: dict[str, Span], timezone: str) -> Iterator[str]:
    ends = [
        f"{pa.scalar(span.end, TIME).as_py().astimezone(ZoneInfo(timezone)):%Y-%m-%d %H:%M} for {kind}"
        for kind, span in sorted(spans.items())
    ]
    if ends:
        source = "cohort.data_end" if settings.data_end else "strays aside; cohort.data_end overrides it"
        yield f"The data is taken to end at {', '.join(ends)} ({timezone}; {source})."


def _about_hindsight(cohort: CohortRows) -> Iterator[str]:
    warning = "No one knows that end in advance, so these scores flatter, those for mortality most."
    if cohort.settings.index_time == "record_end":
        yield f"Index times are counted back from each record's end, as in the paper. {warning}"
    elif cohort.settings.is_in_hindsight:
        yield (
            f"The config has no cohort, so each patient is indexed in hindsight, at their record's last note. "
            f"{warning} Set `cohort.at`, `cohort.index_time` or `cohort.path`."
        )


def _about_codes(counts: Mapping[str, int]) -> str:
    if not any(counts.values()):
        return "The cohort's patients have no diagnoses, so the baseline prior_codes scores 0.5."
    return (
        f"Of the cohort's {sum(counts.values()):,} diagnoses, {counts['unmapped']:,} are unmapped to CCS and "
        f"{counts['ambiguous']:,} are ambiguous for want of a code system; neither kind is used."
    )
