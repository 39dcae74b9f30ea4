"""Tasks, the end of the data, and what is written about them."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from noterep.config import Config
from noterep.core.arrays import TIME
from noterep.core.errors import InputError
from noterep.evaluation.study import make_study, require_tasks
from noterep.timeline.labels import PAPER_TASKS
from noterep.timeline.stored import CohortRows
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.writer import open_writer
from tests.hospital import Site
from tests.ingest.exports import write
from tests.naive import day

COHORT = pa.table(
    {
        "patient_id": ["a"],
        "index_time": pa.array([datetime(2020, 1, 1, 12, tzinfo=UTC)], TIME),
        "mortality": [False],
        "blank": pa.nulls(1, pa.bool_()),
    }
)
DEATH = "a,2020-01-05 00:01,death,,\n"


@pytest.fixture
def study(tmp_path):
    def make(label_columns=(), events=DEATH, cohort_rows=COHORT, **settings):
        write(tmp_path, "events.csv", "patient_id,event_time,kind,code_system,code\n" + events)
        write(tmp_path, "config.yaml", "sources: {events: {path: events.csv}}")
        Site(tmp_path).do("ingest")
        config = Config(**settings)
        cohort = CohortRows("default", cohort_rows, config.cohort, labels=label_columns)
        require_tasks([cohort], config.evaluation.tasks or (), "evaluation.tasks")
        return make_study(
            Warehouse(str(tmp_path / "warehouse")), cohort, config.evaluation.tasks, config.lookback
        )

    return make


def known(found):
    """Each task whose first row has a label, with that label."""
    labels = found.labels.items()
    return {task: own.outcome[0] for task, own in labels if not any(rows[0] for rows in own.unknown.values())}


def monthly(kind, years, code=","):
    return "".join(f"other,{year}-{month:02}-15,{kind},{code}\n" for year in years for month in range(1, 13))


def test_the_default_tasks_are_the_label_columns_or_else_the_papers(study):
    assert tuple(study().labels) == PAPER_TASKS
    assert study().labels["mortality"].outcome.tolist() == [True]
    assert known(found := study(["mortality"])) == {"mortality": False}
    assert "The tasks are the cohort's columns mortality" in found.remarks[-1]
    assert tuple((found := study(["blank"])).labels) == ("blank", *PAPER_TASKS)
    assert str(found.skipped[0]) == "blank: the cohort's column is blank"


def test_an_unknown_task_is_named(study):
    with pytest.raises(InputError, match=r"no task ccs_9999, sepsis\..*\(mortality\)"):
        study(["mortality"], evaluation={"tasks": ["ccs_9999", "sepsis", "er_visit"]})


def test_without_events_their_tasks_are_skipped(study):
    found = study(events="", evaluation={"tasks": ["er_visit"]})
    assert [str(skipped) for skipped in found.skipped] == ["er_visit: the warehouse has no events"]


@pytest.mark.parametrize(
    ("data_end", "said", "censored"),
    [
        (None, "2020-01-05 00:01 for death", True),
        ("2020-01-11", "2020-01-11 23:59", False),
        ("2020-01-11T11:00", "11:00", True),
    ],
)
def test_the_end_of_the_data_is_told_and_censors(study, data_end, said, censored):
    found = study(cohort={"horizon": "10d", "data_end": data_end})
    assert said in found.remarks[1]
    assert found.labels["mortality"].unknown["The horizon passes the end of the data"].tolist() == [censored]


@pytest.mark.parametrize(
    ("events", "labels"),
    [
        (
            monthly("death", [2019, 2020]) + monthly("admission", [2020]),
            {"mortality": False, "admission": False},
        ),
        (monthly("death", [2019]) + "other,2099-01-01,death,,\n", {}),
        ("other,2019-01-01,death,,\nanother,2099-01-01,death,,\n", {}),
        (monthly("death", [2019]) + "other,2024-01-01,death,,\n", {}),
        (monthly("death", [2019]) + monthly("admission", [2019, 2020]), {"admission": False}),
        (monthly("death", [2021, 2022, 2023]), {}),
        (monthly("death", [2019, 2020]) + "a,,death,,\n", {}),
        (monthly("diagnosis", [2019, 2020], "SNOMED,38341003"), {}),
    ],
    ids=[
        "covered",
        "2099",
        "2099 of two",
        "a stray",
        "deaths end early",
        "deaths begin late",
        "undated",
        "SNOMED",
    ],
)
def test_a_label_is_null_where_the_source_could_not_have_shown_the_event(study, events, labels):
    assert known(study(events=events)) == labels


@pytest.mark.parametrize(
    ("cohort", "is_flagged"), [({}, True), ({"index_time": "record_end"}, True), ({"at": "discharge"}, False)]
)
def test_index_times_that_need_hindsight_are_flagged(study, cohort, is_flagged):
    assert ("scores flatter" in " ".join(study(cohort=cohort).remarks)) == is_flagged


def test_labels_are_the_same_however_few_events_are_read_at_once(study, monkeypatch):
    rng, patients = np.random.default_rng(0), [f"p{number}" for number in range(60)]
    days = pd.date_range("2019-01-01", periods=200, freq="4D").date
    events = "".join(
        f"{rng.choice(patients)},{when},diagnosis,icd10cm,{rng.choice(['I10', 'E119'])}\n" for when in days
    )
    rows = pa.table({"patient_id": patients, "index_time": pa.repeat(COHORT["index_time"][0], 60)})
    whole = study(events=events, cohort_rows=rows)
    monkeypatch.setattr("noterep.timeline.labels._EVENTS_AT_ONCE", 30)
    parts = study(events=events, cohort_rows=rows)
    assert 0 < whole.labels["ccs_98"].outcome.sum() < 60
    assert parts.labels["ccs_98"].outcome.tolist() == whole.labels["ccs_98"].outcome.tolist()
    assert (parts.prior_codes != whole.prior_codes).nnz == 0


@pytest.mark.parametrize(
    ("column", "said"), [("female", "female at N = 125: it needs"), ("blank", "column is blank")]
)
def test_an_evaluation_with_no_result_says_why(site, capsys, column, said):
    rows = [
        {
            "patient_id": row["patient_id"],
            "index_time": row["index_time"],
            "split": row["split"],
            column: row["sick"] if column == "female" else None,
        }
        for row in site.cohort
    ]
    site.write("cohort.csv", rows)
    site.do("evaluate", "--out", site.folder / "out", expect=2)
    assert said in capsys.readouterr().err.splitlines()[-1]
    assert not list(site.folder.glob("out/*"))


def test_a_cohort_at_discharge_has_a_row_at_each(site):
    site.write(
        "events.csv", [{"patient_id": "patient0", "event_time": day(n), "kind": "discharge"} for n in (9, 20)]
    )
    site.do("run", cohort="{at: discharge, lookback: 20d}")
    assert site.glove().features()["index_time"].dt.day.tolist() == [10, 21]
    site.do("run", cohort="{at: er_visit}", expect=2)


def test_an_evaluation_that_has_nothing_to_catch_up_on_needs_no_lock(site):
    small = "{sizes: [6], folds: 2, repeats: 1, prevalence: 0.5}"
    with open_writer(str(site.warehouse)):
        site.do("evaluate", "--out", site.folder / "out", evaluation=small)
    assert len(pd.read_csv(site.folder / "out/results.csv"))
