"""`reload`, `undo` and merges."""

import json
import random
from dataclasses import asdict, replace
from datetime import timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

from noterep.warehouse.reader import Warehouse
from tests.hospital import PATIENTS, Site, assert_same_frames, first_notes
from tests.ingest.exports import write
from tests.marks import exhaustive_on_spark
from tests.naive import Hospital, Row, day, random_delivery

HEADER = "note_id,patient_id,note_time,text\n"


def last_run(site):
    return Warehouse(str(site.warehouse)).state.run


def standing(site, table):
    """The versions that some row sees, with times in UTC."""
    rows, zone = site.store.table(table, history=True), Warehouse(str(site.warehouse)).state.timezone
    rows = rows[rows["replaced_at"] != rows["available_time"]].drop(columns="version")
    for name in rows.select_dtypes("datetime").columns:
        rows[name] = rows[name].dt.tz_localize(zone).dt.tz_convert("UTC")
    return rows.sort_values(list(rows.columns), ignore_index=True)


def assert_same_records(one, other):
    for table in ("notes", "events"):
        pd.testing.assert_frame_equal(standing(one, table), standing(other, table))


def naive_times(rows):
    """Rows as a hospital writes them, without their zone."""
    return [
        {name: cell.replace(tzinfo=None) if hasattr(cell, "tzinfo") else cell for name, cell in row.items()}
        for row in (row if isinstance(row, dict) else asdict(row) for row in rows)
    ]


def three_nights(folder, overwrites=False, **settings):
    site, notes = Site(folder).create(), first_notes()
    events = [{"patient_id": name, "event_time": day(33), "kind": "admission"} for name in PATIENTS]
    site.write("events.csv", naive_times(events))
    site.write(
        "notes/first.csv",
        [row | {"signed": row["note_time"] + timedelta(days=2)} for row in naive_times(notes)],
    )
    site.do("run", **settings)
    for night in (36, 37):
        new = Row(f"night{night}", PATIENTS[0], day(night - 1), "fever")
        notes = [*notes, new] if overwrites else [new, replace(first_notes()[night], text="gout")]
        rows = [row | {"signed": row["note_time"] + timedelta(days=2)} for row in naive_times(notes)]
        site.write("notes/first.csv" if overwrites else f"notes/{night}.csv", rows)
        events.append({"patient_id": PATIENTS[0], "event_time": day(night - 1), "kind": "admission"})
        site.write("events.csv", naive_times(events[::-1] if overwrites else events))
        site.do("refresh", "--as-of", day(night).isoformat(), **settings)
    return site


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("timezone", {"timezone": "America/New_York"}),
        ("lag", {"sources__notes__lag": "48h"}),
        ("columns", {"sources__notes__columns": "{available_time: signed}"}),
    ],
)
@pytest.mark.parametrize("overwrites", [False, True])
def test_a_corrected_setting_names_reload_which_mends_it(tmp_path, capsys, name, setting, overwrites):
    site, right = (
        three_nights(tmp_path / "site", overwrites),
        three_nights(tmp_path / "right", overwrites, **setting),
    )
    before = site.files()
    for command in (["run"], ["run", "--backfill"], ["refresh"], ["featurize"]):
        capsys.readouterr()
        site.do(*command, expect=2, **setting)
        assert f"`{name}` has changed" in (said := capsys.readouterr().err)
        assert "noterep reload" in said
    assert site.files() == before
    site.do("reload", **setting)
    assert "notes: 122 are current, where 122 were" in capsys.readouterr().err
    assert_same_records(site, right)
    for rows in (site.glove().features(), site.glove().latest()):
        assert_same_frames(site.glove().at(rows), rows)
    assert site.glove().latest()["n_notes"].tolist() == right.glove().latest()["n_notes"].tolist()
    assert len(site.store.table("note_tokens", history=True)) == len(site.store.table("notes", history=True))
    site.do("refresh", "--as-of", day(38).isoformat(), **setting)


@exhaustive_on_spark
def test_reload_refuses_to_lose_records_unless_it_is_forced(engine, tmp_path, capsys):
    site = three_nights(tmp_path / "site")
    before = standing(site, "notes")
    (site.folder / "notes/36.csv").rename(tmp_path / "36.csv")
    site.do("reload", "notes", expect=2)
    assert "2 stored versions would be lost" in capsys.readouterr().err
    pd.testing.assert_frame_equal(standing(site, "notes"), before)
    (tmp_path / "36.csv").rename(site.folder / "notes/found.csv")
    site.do("reload")
    pd.testing.assert_frame_equal(standing(site, "notes"), before)
    (site.folder / "notes/found.csv").unlink()
    site.do("reload", "--force")
    assert "2 versions are lost" in capsys.readouterr().err
    assert len(site.store.table("notes")) == 121


@pytest.mark.parametrize("is_stored", [True, False])
def test_a_forced_reload_does_not_make_history_of_an_edit_whose_original_is_gone(site, is_stored):
    site.write("notes/first.csv", [replace(first_notes()[0], text="addendum"), *first_notes()[1:]])
    if is_stored:
        site.do("ingest")
    site.do("reload", expect=2)
    site.do("reload", "--force")
    notes = site.store.table("notes")
    assert notes.query("available_time != note_time")["text"].tolist() == ["addendum"]


def test_undo_takes_back_deliveries_and_keeps_their_files_out(engine, site, capsys):
    site.do("refresh", "--as-of", "2024-02-06")
    earlier, run = site.copy_to(site.folder.parent / "earlier"), last_run(site)
    bad = [
        Row("wrong", "stranger", day(30), "gout"),
        replace(first_notes()[0], text="rash"),
        Row("", "", day(1), "x"),
    ]
    site.write("notes/bad.csv", bad)
    site.write("events.csv", [{"patient_id": PATIENTS[0], "event_time": day(34), "kind": "death"}])
    site.do("refresh", "--as-of", "2024-02-06")
    write(site.folder, "ids.txt", PATIENTS[5])
    for each in (site, earlier):
        each.do("erase", "--patients", site.folder / "ids.txt")
    site.do("undo", run + 1)
    assert "notes: took back 2 versions from 1 files" in capsys.readouterr().err
    (site.folder / "notes/bad.csv").rename(site.folder / "notes/moved.csv")
    for command in (["status"], ["refresh", "--as-of", "2024-02-06"], ["reload", "notes"]):
        site.do(*command)
        assert_same_records(site, earlier)
        assert_same_frames(site.glove().latest(), earlier.glove().latest())
        for table in ("mentions", "note_tokens", "quarantine"):
            assert len(site.store.table(table, history=True)) == len(earlier.store.table(table, history=True))
    site.write("notes/moved.csv", bad[:1])
    site.do("ingest")
    assert "stranger" in set(site.store.table("notes")["patient_id"])
    site.do("undo", 99, expect=2)


def test_undo_frees_the_notes_that_a_refresh_in_the_future_would_hold_back(site, monkeypatch):
    with monkeypatch.context() as patches:  # as an earlier release allowed
        patches.setattr("noterep.commands.refresh.refuse_far_future", lambda *_: None)
        site.do("refresh", "--as-of", "2204-02-02")
    site.do("undo", last_run(site))
    site.write("notes/night.csv", [Row("new", "new", day(35), "gout")])
    site.do("refresh", "--as-of", "2024-02-06")
    assert site.glove().latest("new")["n_notes"].tolist() == [1]


def merge(site, *pairs):
    write(site.folder, "merges.csv", "old_id,new_id\n" + "".join(f"{old},{new}\n" for old, new in pairs))
    return {"sources__merges__path": "merges.csv"}


def test_notes_events_and_splits_follow_a_chain_of_merges_until_it_is_withdrawn(engine, site):
    old, middle, new = PATIENTS[0], PATIENTS[1], PATIENTS[10]  # two training patients, and a test patient
    site.write("cohort.csv", [row for row in site.cohort if row["patient_id"] != middle])
    site.do("run")
    site.do("refresh", "--as-of", "2024-02-06")
    before, features, latest = standing(site, "notes"), site.glove().features(), site.glove().latest()
    site.write("notes/night.csv", [replace(first_notes()[0], patient_id=new)])
    settings = merge(site, (old, middle), (middle, new))
    site.do("run", **settings)
    site.do("refresh", "--as-of", "2024-02-06", **settings)
    notes, events, cohort = (site.store.table(name) for name in ("notes", "events", "cohort"))
    assert not {old, middle} & {
        *notes["patient_id"],
        *events["patient_id"],
        *site.glove().latest()["patient_id"],
    }
    assert (len(notes), (notes["patient_id"] == new).sum(), len(site.store.table("quarantine"))) == (
        120,
        30,
        0,
    )
    assert (notes["available_time"] == notes["note_time"]).all()
    assert (events["patient_id"] == new).sum() == 1  # the three had an admission at one instant
    assert cohort.query("patient_id == @new")["split"].tolist() == ["test", "test"]
    merged = site.glove().latest(new)
    assert merged["n_notes"][0] == latest.set_index("patient_id")["n_notes"][[old, middle, new]].sum()
    assert_same_frames(site.glove().at(merged.assign(patient_id=old)), merged.assign(patient_id=old))

    site.do("run", **merge(site))
    site.do("refresh", "--as-of", "2024-02-06", **settings)
    pd.testing.assert_frame_equal(standing(site, "notes"), before)
    assert sorted(site.store.table("events")["patient_id"]) == sorted(PATIENTS)
    assert_same_frames(site.glove().features(), features)
    assert_same_frames(site.glove().latest(), latest)


@pytest.mark.slow
@pytest.mark.parametrize("order", ["merge erase", "erase merge", "merge withdraw erase"])
@pytest.mark.parametrize("erased", [PATIENTS[2], PATIENTS[4]])
def test_an_erasure_follows_a_merge(site, order, erased):
    write(site.folder, "ids.txt", erased)
    for step in order.split():
        if step == "erase":
            site.do("erase", "--patients", site.folder / "ids.txt")
        else:
            site.do("run", **merge(site, *[(PATIENTS[2], PATIENTS[4])] * (step == "merge")))
    gone = [erased] if "withdraw" in order else [PATIENTS[2], PATIENTS[4]]
    site.do("reload", **merge(site, *[(PATIENTS[2], PATIENTS[4])] * ("withdraw" not in order)))
    assert site.files_with(*gone) == []
    assert len(site.store.table("notes")) == 120 - 10 * len(gone)


def test_annotated_notes_follow_a_merge_and_an_undo(tmp_path):
    site, header = Site(tmp_path), "note_id,patient_id,note_time,concept_id\n"
    write(
        tmp_path,
        "config.yaml",
        json.dumps({"sources": {"mentions": {"path": "in"}, "merges": {"path": "merges.csv"}}}),
    )
    write(tmp_path, "in/1.csv", header + "1,a,2024-01-01,C1\n1,a,2024-01-01,C2\n")
    site.do("ingest", **merge(site))
    write(tmp_path, "in/2.csv", header + "1,b,2024-01-01,C2\n1,b,2024-01-01,C1\n2,a,2024-01-02,C3\n")
    site.do("ingest", **merge(site, ("a", "b")))
    columns = ["note_id", "patient_id", "concept_id"]
    assert sorted(site.store.table("mentions", columns=columns).values.tolist()) == [
        ["1", "b", "C1"],
        ["1", "b", "C2"],
        ["2", "b", "C3"],
    ]
    site.do("undo", 2)
    assert sorted(site.store.table("mentions", columns=columns).values.tolist()) == [
        ["1", "b", "C1"],
        ["1", "b", "C2"],
    ]


@pytest.mark.parametrize(
    ("pairs", "said"),
    [
        ([("a", "b"), ("b", "a")], "in a circle"),
        ([("a", "b"), ("a", "c")], "two new_ids"),
        ([("a", "")], "does not have both"),
    ],
)
def test_merges_that_make_no_sense_are_refused(site, capsys, pairs, said):
    site.do("ingest", expect=2, **merge(site, *pairs))
    assert said in capsys.readouterr().err


class Story:
    """A site and the naive model, which are told the same things."""

    MOVERS, STAYERS = (
        ("a", "b", "c"),
        ("x", "y"),
    )  # only the first have records that move, and only the last are erased

    def __init__(self, site, rng):
        self.site, self.rng, self.today = site, rng, 30
        self.zone, self.lag, self.merges, self.erased = "UTC", timedelta(), {}, set()
        self.deliveries = []  # each with its run, its time, its notes and events, and the merges that it was read under
        self.clock = None
        (site.folder / "events").mkdir()
        (site.folder / "events.csv").rename(site.folder / "events/events.csv")
        merge(site)

    @property
    def settings(self):
        lag = {"sources__notes__lag": "24h"} if self.lag else {}
        shares = {f"sources__{name}__max_rejected_share": 1 for name in ("notes", "events")}
        return (
            {"timezone": self.zone, "sources__events__path": "events", "sources__merges__path": "merges.csv"}
            | lag
            | shares
        )

    def model(self, as_read=True):
        """Replays the deliveries under today's zone and lag, and unless `as_read` without those."""
        notes, events = Hospital(self.lag if as_read else timedelta()), Hospital()
        zone = ZoneInfo(self.zone if as_read else "UTC")
        for _, as_of, delivered, merges in self.deliveries:
            for hospital, rows in zip((notes, events), delivered, strict=True):
                hospital.merges = merges
                rows = [
                    replace(
                        row,
                        note_time=row.note_time.replace(tzinfo=zone),
                        available_time=row.available_time and row.available_time.replace(tzinfo=zone),
                    )
                    for row in rows
                    if row.patient_id not in self.erased
                ]
                hospital.deliver(rows, as_of)
        notes.merges = events.merges = self.merges
        return notes, events

    def deliver(self):
        self.today += self.rng.choice([1, 2, 6])
        delivered = []
        for hospital in self.model(as_read=False):
            rows = random_delivery(self.rng, hospital, self.today, self.MOVERS)
            own = self.rng.choice(self.STAYERS)
            rows.append(
                Row(f"{own}{self.rng.randint(0, 2)}", own, day(28), self.rng.choice(["gout", "rash"]))
            )
            delivered.append(rows)
        self.deliveries.append((last_run(self.site) + 1, day(self.today), delivered, dict(self.merges)))
        self.tell(self.site, self.deliveries[-1])

    def tell(self, site, delivery):
        run, as_of, (notes, events), _ = delivery
        site.write(f"notes/{run}.csv", [row | {"run": run} for row in naive_times(notes)])
        own = {"note_id": "event_id", "note_time": "event_time", "text": "value"}
        rows = [{own.get(name, name): cell for name, cell in row.items()} for row in naive_times(events)]
        site.write(f"events/{run}.csv", [row | {"kind": "lab", "code": "K", "run": run} for row in rows])
        site.do("refresh", "--as-of", as_of.isoformat(), **self.settings)

    def move(self):
        file = self.rng.choice(sorted(self.site.folder.glob("[ne]*s/**/*.csv")))
        (file.parent / "archive").mkdir(exist_ok=True)
        file.rename(file.parent / "archive" / f"old {file.name}")
        self.site.do("ingest", **self.settings)

    def change_a_setting(self):
        if self.rng.random() < 0.5:
            self.zone = "Asia/Tokyo" if self.zone == "UTC" else "UTC"
        else:
            self.lag = timedelta(days=1) - self.lag
        self.site.do("ingest", expect=2, **self.settings)
        self.reload()

    def reload(self):
        self.site.do("reload", **self.settings)
        self.deliveries = [(*delivery[:3], dict(self.merges)) for delivery in self.deliveries]

    def change_a_merge(self):
        old, new = self.rng.choice([("a", "b"), ("b", "c"), ("x", "y")])
        if not self.merges.pop(old, None):
            self.merges[old] = new
        merge(self.site, *self.merges.items())
        self.site.do("ingest", **self.settings)
        self._erase_the_merged()

    def undo(self):
        if self.deliveries:
            kept = self.rng.randrange(max(len(self.deliveries) - 2, 0), len(self.deliveries))
            self.site.do("undo", self.deliveries[kept][0], **self.settings)
            del self.deliveries[kept:]

    def erase(self):
        self.erased.add(patient := self.rng.choice(self.STAYERS))
        write(self.site.folder, "ids.txt", patient)
        self.site.do("erase", "--patients", self.site.folder / "ids.txt", **self.settings)
        self._erase_the_merged()

    def _erase_the_merged(self):
        if self.erased and "x" in self.merges:
            self.erased = set(self.STAYERS)

    def check(self):
        for table, hospital, text in zip(
            ("notes", "events"), self.model(), ("text", "value_text"), strict=True
        ):
            versions = standing(self.site, table).query("not deleted")
            for now in map(day, range(5, self.today + 6, 2)):
                seen = versions[(versions["available_time"] <= now) & ~(versions["replaced_at"] <= now)]
                for patient in (*self.MOVERS, *self.STAYERS):
                    found = sorted(seen[seen["patient_id"] == patient][text])
                    assert found == sorted(row.text for row in hospital.known(patient, now)), (
                        table,
                        patient,
                        now,
                    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(1, 6))]
)
def test_any_story_equals_the_naive_model_and_after_a_reload_one_that_was_right_from_the_start(
    site, tmp_path, seed
):
    tell_a_story(site, tmp_path, seed, steps=18)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["spark"], indirect=True)
def test_so_does_one_on_spark(engine, site, tmp_path):
    tell_a_story(site, tmp_path, seed=8, steps=8)


def tell_a_story(site, tmp_path, seed, steps):
    story = Story(site, rng := random.Random(seed))
    others = [story.move, story.change_a_setting, story.change_a_merge, story.undo, story.erase, story.reload]
    rng.shuffle(turns := [*others, story.change_a_merge, *[story.deliver] * (steps - len(others) - 1)])
    for turn in [story.deliver, *turns]:
        turn()
        story.check()
    story.deliver()
    latest = site.glove().latest()
    assert_same_frames(site.glove().at(latest), latest)
    story.reload()

    right = Site(tmp_path / "right").create()
    (right.folder / "events").mkdir()
    (right.folder / "events.csv").rename(right.folder / "events/events.csv")
    merge(right, *story.merges.items())
    right.do("run", **story.settings)
    for delivery in story.deliveries:
        story.tell(right, delivery)
    write(right.folder, "ids.txt", "\n".join(story.erased) or "nobody at all")
    right.do("erase", "--patients", right.folder / "ids.txt")
    assert_same_records(site, right)
