import json
import random
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest
from deltalake import DeltaTable

from noterep.warehouse import upkeep
from noterep.warehouse.reader import Warehouse
from tests.hospital import PATIENTS, assert_same_frames, first_notes, vectors_of
from tests.naive import Hospital, Row, assert_same_vector, day, pooled, random_delivery

LOOKBACK = timedelta(days=20)


def tokens(text):
    affirmed, _, negated = text.partition(". No ")
    return {*affirmed.split(), *(f"{word}:negated" for word in negated.split())}


def assert_current(site, naive, now):
    glove = site.glove()
    latest, vectors = glove.latest(), vectors_of(glove)
    assert latest["patient_id"].tolist() == sorted(
        name for name in [*PATIENTS, "x", "y"] if naive.known(name, now)
    )
    assert_same_frames(glove.at(latest[["patient_id", "index_time"]]), latest)
    for row in latest.itertuples():
        assert row.index_time == now.replace(tzinfo=None)
        assert_same_vector(
            row, pooled([tokens(note.text) for note in naive.seen(row.patient_id, now, LOOKBACK)], vectors)
        )


def last_counts(site):
    return json.loads(Warehouse(str(site.warehouse)).runs()["counts"][-1].as_py())


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in (1, 2))])
def test_any_deliveries_and_refreshes_equal_a_rebuild_and_the_naive_rules(engine, site, monkeypatch, seed):
    monkeypatch.setattr(upkeep, "MOST_SMALL_FILES", 3)
    rng, naive, today = random.Random(seed), Hospital(), 30
    naive.deliver(first_notes())
    for step in range(24):
        today += rng.choice([1, 1, 2, 6])
        now = day(today - rng.choice([0, 0, 0, 12]))
        rows = random_delivery(rng, naive, today, [*PATIENTS[:2], "x", "y"]) if step % 4 == 1 else []
        naive.deliver(rows, now)
        if rows:
            site.write(f"notes/{step}.csv", rows)
        if step == 14:
            for log in site.warehouse.rglob("_delta_log"):
                DeltaTable(log.parent).vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)
        site.do("refresh", "--as-of", now.isoformat(), sources__notes__max_rejected_share=1)
        assert_current(site, naive, now)
    warehouse = Warehouse(str(site.warehouse))
    assert max(len(warehouse.files(table)) for table in [*warehouse.state.tables, "runs"]) <= 4
    assert warehouse.count_rows("feature_sets/glove/v1/latest") <= 2 * len(site.glove().latest())


def test_only_what_changed_is_read_and_recomputed_and_it_is_tracked(engine, site):
    site.do("refresh", "--as-of", "2024-02-06 10:00")
    before = site.glove().features()
    site.write(
        "notes/night.csv",
        [Row("new", PATIENTS[0], day(29), "fever. No rash"), first_notes()[1], Row("", "", day(1), "x")],
    )
    site.do("refresh", "--as-of", "2024-02-06 11:00", tracking__enabled=True)
    counts = last_counts(site)
    assert (counts["notes"]["read"], counts["latest.glove"]) == (3, {"patients": 12, "recomputed": 1})
    assert len(site.store.table("note_tokens", history=True)) == 121
    assert_same_frames(site.glove().at(before), before)  # tonight's note is in no earlier vector
    assert site.glove().latest(PATIENTS[0])["patient_id"].tolist() == PATIENTS[:1]

    with closing(sqlite3.connect(site.warehouse / "mlflow/mlflow.db")) as database:
        metrics = dict(database.execute("SELECT key, value FROM metrics"))
    assert [
        metrics[key]
        for key in ("notes.read", "notes.quarantined", "glove.negation_rate", "glove.unknown_token_rate")
    ] == [3, 1, 0.5, 0.5]
    assert 0 < metrics["glove.vector_drift"] < 1

    site.do("run", feature_sets__glove__dim=4)
    assert len(site.glove().latest()["vector"][0]) == 24  # what is served waits for `promote`
    site.do("promote", "glove", 2)
    assert len(site.glove().latest()["vector"][0]) == 12  # a promoted version is current at once


def test_a_snapshot_retracts_what_it_lost_unless_it_shrank_implausibly(engine, site, capsys):
    site.write("notes/first.csv", first_notes()[:60])
    before = site.files()
    site.do("refresh", "--as-of", "2024-02-06", expect=2, sources__notes__snapshot=True)
    assert "lacks 60 of the 120 stored notes" in capsys.readouterr().err
    assert site.files() == before

    site.write("notes/first.csv", first_notes())
    with (site.folder / "notes/first.csv").open("a") as file:
        file.truncate(file.tell() - 1)  # its line end, so that the last row gains columns
        file.write("," * 3)
    site.do("refresh", "--as-of", "2024-02-06", expect=2, sources__notes__snapshot=True)
    assert "Fix those rows" in capsys.readouterr().err

    site.write("notes/first.csv", [note for note in first_notes() if note.patient_id != PATIENTS[0]])
    site.do("refresh", "--as-of", "2024-02-06", sources__notes__snapshot=True)
    assert last_counts(site)["notes"]["retractions"] == 10
    assert PATIENTS[0] not in set(site.glove().latest()["patient_id"])
    earlier = site.glove().features()
    assert_same_frames(site.glove().at(earlier), earlier)


def test_after_a_refresh_only_a_backfill_rewrites_the_past(engine, site):
    site.do("refresh", "--as-of", "2024-02-06")
    for name, extra in [("late", []), ("history", ["--backfill"])]:
        site.write(f"notes/{name}.csv", [replace(first_notes()[0], note_id=name)])
        site.do("ingest", *extra)
    notes = site.store.table("notes").set_index("note_id")
    assert notes["available_time"]["history"] == notes["note_time"]["history"]
    assert notes["available_time"]["late"].year > 2024
