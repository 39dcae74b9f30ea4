"""The report: its opening answer, its charts and its tables."""

import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from noterep.engine.local import LocalEngine
from noterep.evaluation import charts
from noterep.evaluation.added_value import measure_added_value
from noterep.evaluation.design import StudyDesign
from noterep.evaluation.findings import Described, Findings
from noterep.evaluation.plan import Rows, make_plan
from noterep.evaluation.protocol import learning_curve
from noterep.evaluation.provenance import is_synthetic
from noterep.evaluation.report import render_report
from noterep.evaluation.results import comparisons_table, results_table
from noterep.evaluation.settings import Evaluation
from noterep.synthetic.folder import ExtractFolder
from noterep.timeline.labels import Labels

ROWS = 1200
RANDOM = np.random.default_rng(0)
TRAIN = np.arange(ROWS) < 400
CODED, WRITTEN, NOISE = (RANDOM.random((3, ROWS, 1)) < 0.5).astype(np.float32)
OUTCOME = (2 * CODED + 1.2 * WRITTEN)[:, 0] + RANDOM.normal(size=ROWS) > 2.2
PERFECT, CONSTANT = OUTCOME[:, None].astype(np.float32), np.ones((ROWS, 1), np.float32)


def findings_for(
    task="task", notes=None, codes=CODED, count=CONSTANT, others=None, reading_codes=(), **settings
):
    settings = Evaluation(**{"sizes": [50, 100], "repeats": 3} | settings)
    labels = {name: Labels(outcome, {}) for name, outcome in ({task: OUTCOME} | (others or {})).items()}
    plan = make_plan(Rows(np.arange(ROWS), TRAIN, ~TRAIN), labels, settings, 0)
    codes, engine, limit = sparse.csr_array(codes), LocalEngine(), settings.max_sparse_columns
    features = (notes or {"perfect": PERFECT}) | {"note_count": count, "prior_codes": codes}
    curves = {name: learning_curve(engine, plan, features[name], limit) for name in features if plan.tasks}
    return Findings(
        *(settings, plan, [Described(name, 1, "") for name in features]),
        *(results_table(plan, curves), comparisons_table(plan, curves), pd.DataFrame(), []),
        StudyDesign("default", dict.fromkeys(labels)),
        measure_added_value(
            engine, plan, curves, features.get, codes, max_sparse_columns=limit, reading_codes=reading_codes
        ),
    )


def test_notes_that_lose_to_codes_can_still_add_to_them():
    findings = findings_for(notes={"noise": NOISE, "written": WRITTEN}, sizes=[100, 200])
    auroc = findings.results.groupby("feature_set").auroc.mean()
    assert auroc["written"] < auroc["prior_codes"]
    assert findings.answer.startswith("Yes: with 200 training patients")
    assert "<b>written</b>" in (report := render_report(findings))
    assert "picked as the best of 2" in report


def test_notes_that_repeat_the_codes_add_nothing():
    findings = findings_for(notes={"copy": CODED})
    assert findings.results.auroc_low[0] > 0.7
    assert findings.answer.startswith("Not clearly")


def test_a_feature_set_that_reads_codes_does_not_speak_for_notes():
    both = {"written": WRITTEN, "perfect": PERFECT}
    assert findings_for(notes=both, reading_codes=["perfect"]).added_value.feature_set == "written"
    assert "cannot say" in render_report(findings_for(reading_codes=["perfect"]))


def test_codes_are_kept_beside_sparse_columns_that_are_more_frequent():
    counts = 9 * np.hstack([WRITTEN, NOISE * WRITTEN, NOISE * WRITTEN])
    thin = findings_for(notes={"bow": sparse.csr_array(counts)}, max_sparse_columns=1)
    dense = findings_for(notes={"bow": WRITTEN})
    assert thin.added_value.table.auroc.tolist() == pytest.approx(dense.added_value.table.auroc.tolist())


@pytest.mark.parametrize(("count", "rival"), [(WRITTEN, "the number of notes"), (CONSTANT, "chance")])
def test_without_codes_the_answer_says_so(count, rival):
    findings = findings_for(codes=0 * CODED, count=count)
    assert findings.answer.startswith("The test patients have no codes")
    assert f"in place of {rival}" in findings.answer
    assert "Codes alone" not in render_report(findings)


@pytest.mark.parametrize(
    ("gains", "reply", "support"),
    [
        ([0.1, 0], "At some sizes:", "the gain is beyond noise only at N = 50."),
        ([-0.1, 0.1], "At some sizes:", "at N = 100 while the loss is beyond noise only at N = 50."),
        ([-0.1, -0.1], "No:", "the loss is beyond noise at every size."),
    ],
)
def test_the_answer_follows_the_intervals(gains, reply, support):
    findings = findings_for()
    findings.added_value.table[["low", "high"]] = np.add.outer(gains, [-0.01, 0.01])
    assert findings.answer.startswith(reply)
    assert findings.answer.endswith(support)


def test_a_rare_task_is_left_out_of_the_answer_and_alone_gets_none():
    rare = OUTCOME & (np.arange(ROWS) < 415)
    findings = findings_for(others={"rare": rare, "twin": OUTCOME})
    assert findings.answer.startswith("Yes")
    assert list(findings.added_value.table.task.unique()) == ["(mean of 2 tasks)", "task", "rare", "twin"]
    assert "leaves out the tasks" in render_report(findings)
    assert findings_for(others={"task": rare}).answer.startswith("It is too early to say")


def test_the_report_names_the_horizon_the_split_in_time_and_synthetic_data():
    findings = findings_for("admission", others={"sick": OUTCOME})
    assert "synthetic" not in render_report(findings).partition("<body>")[2]
    horizons = {"admission": timedelta(days=30), "sick": None}
    findings = replace(
        findings, design=StudyDesign("stays", horizons, datetime(2023, 1, 1, tzinfo=UTC), True)
    )
    assert findings.answer.startswith("Yes (on synthetic data)")
    assert "outcomes within 30 days, and the cohort's own labels" in findings.answer
    report = render_report(findings)
    assert "Inpatient admission within 30 days" in report
    assert "indexed after 2023-01-01" in report
    assert "test patients" not in report


def test_each_size_has_a_winner_and_the_extra_curve_has_its_own_file(tmp_path):
    findings = findings_for(sizes=[25, 50, 100])
    report = render_report(findings)
    assert all(f"With {size} training patients, perfect does best" in report for size in (25, 50, 100))
    findings.write_tables(tmp_path)
    names = {
        name: set(pd.read_csv(tmp_path / f"{name}.csv").feature_set) for name in ("results", "added_value")
    }
    assert names == {
        "results": {"perfect", "note_count", "prior_codes"},
        "added_value": {"perfect + prior_codes"},
    }


def test_the_bars_are_the_intervals_of_the_text():
    findings = findings_for(notes={"written": WRITTEN})
    gains, own = findings.added_value.table, findings.results.query("feature_set == 'written'")
    assert f"{gains.low[1]:+.3f} to {gains.high[1]:+.3f}" in findings.answer
    assert "0" in charts.gains(gains).y_ticks
    for chart, ends in (
        (charts.gains(gains), gains[["low", "high"]]),
        (charts.learning_curves(own), own[["auroc_low", "auroc_high"]]),
    ):
        (points,) = chart.series.values()
        heights = np.interp(ends, list(map(float, chart.y_ticks)), list(chart.y_ticks.values()))
        assert np.array([(point.low, point.high) for point in points]) == pytest.approx(heights, abs=0.2)


def test_only_what_synth_wrote_is_synthetic(tmp_path):
    folder = ExtractFolder(tmp_path / "made")
    folder.clear(["notes"], [])
    with folder.writing("notes/part-0.parquet") as path:
        path.touch()
    moved = shutil.move(tmp_path / "made", tmp_path / "moved")
    assert all(map(is_synthetic, (f"{moved}/notes", f"{moved}/notes/*.parquet", f"file://{moved}/notes")))
    assert not any(map(is_synthetic, (f"{moved}/ours.csv", f"{tmp_path}/notes", "s3://bucket/notes", "")))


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
        list(chart.x_ticks.values()), abs=5
    )
    assert {point.y for point in chart.series["perfect"]} == {chart.y_ticks["1.00"]}
    assert {point.y for point in chart.series["note_count"]} == {chart.y_ticks["0.50"]}
