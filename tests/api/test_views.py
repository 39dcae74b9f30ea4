import pytest

from noterep.api.pandas import to_pandas
from noterep.engine.choice import engine_on
from tests.hospital import Site
from tests.naive import Row, day


def plain(frame):
    def cell(value):
        value = value.toarray() if hasattr(value, "toarray") else value
        return repr(value.tolist() if hasattr(value, "tolist") else value)

    return list(frame.columns), sorted([*map(cell, row)] for row in frame.itertuples(index=False))


def assert_views_equal_pandas(store, spark, tables):
    assert store.register_views(spark, prefix="a-") is spark
    expected = {table: store.table(table) for table in tables}
    for name in store.feature_sets:
        expected[f"{name}_features"] = store.feature_set(name).features()
        expected[f"{name}_latest"] = store.feature_set(name).latest()
    for name, frame in expected.items():
        assert len(frame)
        assert plain(
            to_pandas(engine_on(spark).from_frame(spark.table(f"`a-{name}`")).collect(), "UTC")
        ) == plain(frame)


@pytest.mark.spark35
@pytest.mark.slow
def test_views_hold_the_current_published_rows(site, spark, monkeypatch):
    site.do("refresh", "--as-of", day(35))
    notes = site.store.table("notes")
    gone = [
        Row(note.note_id, "patient5", note.note_time, "", deleted=True)
        for note in notes[notes["patient_id"] == "patient5"].itertuples()
    ]
    amended, unreadable = Row("old1", "patient1", day(30), "no rash"), Row("bad", "patient1", "never", "rash")
    site.write("notes/night.csv", [*gone, amended, unreadable])
    site.do("refresh", "--as-of", day(36))

    site.write("notes/unpublished.csv", [Row("hidden", "patient2", day(36), "fever")])
    monkeypatch.setattr("noterep.job.Job.finish", lambda *_: None)
    site.do("ingest")

    assert "patient5" not in set(site.glove().latest()["patient_id"])
    tables = ["notes", "mentions", "note_tokens", "events", "cohort", "quarantine"]
    assert_views_equal_pandas(site.store, spark, tables)


def test_the_view_of_mentions_that_came_annotated(spark, tmp_path):
    site = Site(tmp_path).create()
    note = {"note_id": "1", "patient_id": "p", "note_time": day(1)}
    site.write(
        "mentions.csv",
        [
            note | {"concept_id": f"HP:{n}", "negated": n & 1, "family": n >> 1 & 1, "uncertain": n >> 2}
            for n in range(8)
        ],
    )
    site.do("ingest", sources="{mentions: {path: mentions.csv}}", cohort="{}")
    assert_views_equal_pandas(site.store, spark, ["mentions"])
