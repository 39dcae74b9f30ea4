"""From a cohort and its events to each task's labels and the baselines' features."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, vstack

from noterep.core.arrays import TIME
from noterep.core.errors import InputError
from noterep.evaluation.plan import Skipped
from noterep.evaluation.settings import EvaluationSettings
from noterep.ingest.records import EVENTS
from noterep.ingest.times import TimeReader, read_moment
from noterep.timeline.coverage import Span, find_spans
from noterep.timeline.labels import PAPER_TASKS, Labels, is_event_task, kind_of, timelines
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
    blank = [name for name in label_columns if cohort[name].null_count == len(cohort)]
    given = [name for name in label_columns if name not in blank]
    tasks = list(
        dict.fromkeys(config.evaluation.tasks or (label_columns if given else [*blank, *PAPER_TASKS]))
    )
    from_events = [task for task in tasks if task not in label_columns]
    if unknown := [task for task in from_events if not is_event_task(task)]:
        raise InputError(
            f"evaluation.tasks: there is no task {', '.join(unknown)}. The tasks are mortality, admission, er_visit, "
            f"ccs_N for a CCS category N, and the cohort's label columns ({', '.join(label_columns) or 'none'})."
        )
    spans = _spans(config, warehouse, {kind_of(task) for task in from_events})
    skipped = [Skipped(task, None, "the cohort's column is blank") for task in tasks if task in blank]
    if not warehouse.count_rows(EVENTS):
        skipped += [Skipped(task, None, "the warehouse has no events") for task in from_events]
        from_events = []
    skipped += [
        Skipped(task, None, _lacking(kind_of(task))) for task in from_events if kind_of(task) not in spans
    ]

    places, codes, counts = [], [], Counter[str]()
    parts: dict[str, list[Labels]] = {task: [] for task in from_events}
    for own, timeline in timelines(warehouse, cohort, config.timezone, config.cohort.at):
        places.append(own)
        codes.append(timeline.prior_codes(config.cohort.lookback))
        counts.update(timeline.code_counts())
        for task in from_events:
            parts[task].append(timeline.labels(task, config.cohort.horizon, spans.get(kind_of(task))))
    order = np.argsort(np.concatenate(places))
    labels = {task: Labels.gathered(own, order) for task, own in parts.items()}
    labels |= {task: Labels.from_column(cohort[task]) for task in tasks if task in label_columns}
    remarks = [_about_codes(counts), *_about_ends(config, spans), *_about_hindsight(config)]
    if given and not config.evaluation.tasks and warehouse.has(EVENTS):
        remarks.append(
            f"The tasks are the cohort's columns {', '.join(label_columns)}. If any is no outcome, or to predict "
            "events such as mortality, name the tasks in `evaluation.tasks`."
        )
    in_order = {task: labels[task] for task in tasks if task in labels}
    return Study(in_order, csr_array(vstack(codes, "csr")[order]), skipped, remarks)


def _spans(config: EvaluationSettings, warehouse: Warehouse, kinds: set[str]) -> dict[str, Span]:
    """Finds the time for which the source has each kind of event.

    `cohort.data_end` overrides its end. As for an event, a date there means the end of that day.
    """
    spans = find_spans(warehouse, kinds) if kinds else {}
    if not (text := config.cohort.data_end):
        return spans
    read_moment(text, config.timezone, "cohort.data_end")  # for its message
    end = TimeReader(config.timezone).read(pa.array([text.strip()]), "cohort.data_end", late=True)[0].value
    return {kind: span._replace(end=end) for kind, span in spans.items()}


def _lacking(kind: str) -> str:
    what = "diagnoses that map to a CCS category" if kind == "diagnosis" else f"dated events of kind {kind}"
    return f"the warehouse has no {what}, so its labels are unknown"


def _about_ends(config: EvaluationSettings, spans: dict[str, Span]) -> Iterator[str]:
    ends = [
        f"{pa.scalar(span.end, TIME).as_py().astimezone(ZoneInfo(config.timezone)):%Y-%m-%d %H:%M} for {kind}"
        for kind, span in sorted(spans.items())
    ]
    if ends:
        source = "cohort.data_end" if config.cohort.data_end else "strays aside; cohort.data_end overrides it"
        yield f"The data is taken to end at {', '.join(ends)} ({config.timezone}; {source})."


def _about_hindsight(config: EvaluationSettings) -> Iterator[str]:
    cohort, warning = (
        config.cohort,
        "No one knows that end in advance, so these scores flatter, those for mortality most.",
    )
    if cohort.index_time == "record_end":
        yield f"Index times are counted back from each record's end, as in the paper. {warning}"
    elif not (cohort.path or cohort.index_time or cohort.at):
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
