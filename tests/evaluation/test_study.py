"""Tasks, the end of the data, and what is written about them."""

from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from noterep.config import Config
from noterep.core.arrays import TIME
from noterep.core.errors import InputError
from noterep.evaluation import charts
from noterep.evaluation.findings import Described, Findings
from noterep.evaluation.plan import Rows, make_plan
from noterep.evaluation.protocol import gather, run_trial, trials
from noterep.evaluation.report import render_report
from noterep.evaluation.results import comparisons_table, results_table
from noterep.evaluation.settings import Evaluation
from noterep.evaluation.study import make_study
from noterep.ingest import records
from noterep.timeline.labels import PAPER_TASKS, Labels

COHORT = pa.table(
    {
        "patient_id": ["a"],
        "index_time": pa.array([datetime(2020, 1, 1, 12, tzinfo=UTC)], TIME),
        "mortality": [False],
    }
)
DEATH = {
    "patient_id": "a",
    "event_time": datetime(2020, 1, 5, tzinfo=UTC),
    "date_only": False,
    "kind": "death",
}
EVENTS = pa.Table.from_pylist([DEATH], records.EVENTS.schema)


def study(label_columns=(), events=EVENTS, **settings):
    return make_study(Config(**settings), COHORT, label_columns, SimpleNamespace(read=lambda _: events))


def test_the_default_tasks_are_the_label_columns_or_else_the_papers():
    assert tuple(study().labels) == PAPER_TASKS
    assert study().labels["mortality"].outcome.tolist() == [True]
    assert {task: labels.outcome.tolist() for task, labels in study(["mortality"]).labels.items()} == {
        "mortality": [False]
    }


def test_an_unknown_task_is_named():
    with pytest.raises(InputError, match=r"no task ccs_9999, sepsis\..*\(mortality\)"):
        study(["mortality"], evaluation={"tasks": ["ccs_9999", "sepsis", "er_visit"]})


def test_without_events_their_tasks_are_skipped():
    found = study(events=EVENTS[:0], evaluation={"tasks": ["er_visit"]})
    assert [str(skipped) for skipped in found.skipped] == ["er_visit: the warehouse has no events"]


@pytest.mark.parametrize(
    ("data_end", "said", "censored"),
    [
        (None, "2020-01-05 00:00", True),
        ("2020-01-11", "2020-01-11 23:59", False),
        ("2020-01-11T11:00", "11:00", True),
    ],
)
def test_the_end_of_the_data_is_told_and_censors(data_end, said, censored):
    found = study(cohort={"horizon": "10d", "data_end": data_end})
    assert said in found.remarks[1]
    assert found.labels["mortality"].unknown["The horizon passes the end of the data"].tolist() == [censored]


def findings_for(task, **settings):
    random, settings = np.random.default_rng(0), Evaluation(**settings)
    outcome, train = random.random(400) < 0.3, np.arange(400) < 200
    plan = make_plan(Rows(np.arange(400), train, ~train), {task: Labels(outcome, {})}, settings, 0)
    features = {"perfect": outcome[:, None].astype(np.float32), "note_count": np.ones((400, 1), np.float32)}
    curves = {
        name: gather((trial, run_trial(trial, plan, matrix, 9)) for trial in trials(plan))
        for name, matrix in features.items()
    }
    tables = results_table(plan, curves), comparisons_table(plan, curves)
    return Findings(
        settings, plan, [Described(name, 1, "") for name in features], *tables, pd.DataFrame(), []
    )


def test_a_labels_name_stays_text_in_the_report_and_in_a_spreadsheet(tmp_path):
    findings = findings_for("=<script>", sizes=[50, 5000], repeats=1)
    report = render_report(findings)
    assert "<script" not in report
    assert "=&lt;script&gt; at N = 5,000: it needs 1,000" in report
    assert "nan" not in report
    findings.write_tables(tmp_path)
    for name in ("results", "comparisons", "skipped", "attrition"):
        assert set(pd.read_csv(tmp_path / f"{name}.csv").task) == {"'=<script>"}


def test_a_report_with_nothing_evaluated_says_why(tmp_path):
    findings = findings_for("rare", sizes=[5000])
    assert "Nothing could be evaluated" in render_report(findings)
    assert pd.read_csv(findings.write_tables(tmp_path)[0]).empty


def test_a_chart_puts_each_point_at_its_tick():
    chart = charts.learning_curves(findings_for("task", sizes=[25, 50, 100], repeats=2).results)
    assert np.diff(list(chart.x_ticks.values()), 2) == pytest.approx(0, abs=0.2)
    assert [point.x for point in chart.series["perfect"]] == pytest.approx(
        list(chart.x_ticks.values()), abs=2
    )
    assert {point.y for point in chart.series["perfect"]} == {chart.y_ticks["1.00"]}
    assert {point.y for point in chart.series["note_count"]} == {chart.y_ticks["0.50"]}
