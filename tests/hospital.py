"""A small hospital's folder, and the commands run on it."""

import random
import shutil
from dataclasses import asdict, replace

import pandas as pd
import pyarrow.parquet as pq
import yaml
from deltalake import DeltaTable
from pyarrow import fs

import noterep
from noterep.cli import main
from tests.naive import WORDS, Row, assert_same_vector, day, pooled

PATIENTS = [f"patient{number}" for number in range(12)]
CONFIG = {
    "sources": {"notes": {"path": "notes"}, "events": {"path": "events.csv"}},
    "lexicon": {"path": "lexicon.csv"},
    "cohort": {"path": "cohort.csv", "lookback": "20d"},
    "vocabulary": {"min_notes": 2},
    "feature_sets": {"glove": {"kind": "glove", "dim": 8}},
    "tracking": {"enabled": False},
}


def first_notes():
    rng = random.Random(0)
    notes = [
        Row(f"old{n}", PATIENTS[n % 12], day(rng.randint(0, 35)), " ".join(rng.sample(WORDS, 4)))
        for n in range(120)
    ]
    return [
        replace(note, text=f"{note.text}. No cough") if n % 3 == 0 else note for n, note in enumerate(notes)
    ]


class Site:
    engine = "local"  # the fixture `engine` sets it

    def __init__(self, folder):
        self.folder, self.warehouse = folder, folder / "warehouse"

    def create(self):
        (self.folder / "notes").mkdir(parents=True)
        (self.folder / "config.yaml").write_text(yaml.safe_dump(CONFIG))
        self.write("lexicon.csv", [{"concept_id": word, "term": word} for word in WORDS])
        self.write(
            "events.csv",
            [{"patient_id": name, "event_time": day(33), "kind": "admission"} for name in PATIENTS],
        )
        self.cohort = [
            {
                "patient_id": name,
                "index_time": day(index),
                "split": "train" if n < 8 else "test",
                "sick": n % 2,
            }
            for n, name in enumerate([*PATIENTS, "nobody"])
            for index in (15, 30)
        ]
        self.write("cohort.csv", self.cohort)
        self.write("notes/first.csv", first_notes())
        return self

    def copy_to(self, folder):
        shutil.copytree(self.folder, folder)
        copy = Site(folder)
        copy.cohort = self.cohort
        return copy

    def write(self, name, rows):
        rows = [asdict(row) if isinstance(row, Row) else row for row in rows]
        pd.DataFrame(rows).to_csv(self.folder / name, index=False)

    def arguments(self, command, *extra, **settings):
        settings = {"engine": self.engine} | settings
        overrides = [f"--set={key.replace('__', '.')}={value}" for key, value in settings.items()]
        return [command, str(self.folder / "config.yaml"), *map(str, extra), *overrides]

    def do(self, command, *extra, expect=0, **settings):
        """`a__b=1` stands for `--set a.b=1`."""
        assert main(self.arguments(command, *extra, **settings)) == expect

    @property
    def store(self):
        return noterep.open(self.warehouse)

    def glove(self, version=None):
        return self.store.feature_set("glove", version)

    def files(self):
        return {path: path.stat().st_mtime_ns for path in self.warehouse.rglob("*") if path.is_file()}

    def delta_tables(self):
        """Every row of every table that has no clock's times and no salt, as another program would read them."""
        tables = {}
        for log in sorted(self.warehouse.rglob("_delta_log")):
            if (name := str(log.parent.relative_to(self.warehouse))) not in ("runs", "deliveries", "erased"):
                table = DeltaTable(log.parent).to_pyarrow_dataset(
                    filesystem=fs.SubTreeFileSystem(str(log.parent), fs.LocalFileSystem())
                )
                tables[name] = sorted(map(repr, table.to_table().to_pylist()))
        return tables

    def files_with(self, *secrets):
        """Parquet is decoded."""

        def content(path):
            raw = path.read_bytes()
            return (
                raw + repr(pq.read_table(path).to_pydict()).encode()
                if raw.startswith(b"PAR1") and raw.endswith(b"PAR1")
                else raw
            )

        return [path for path in self.files() if any(secret.encode() in content(path) for secret in secrets)]


def vectors_of(feature_set):
    return dict(feature_set.concept_vectors().itertuples(index=False))


def assert_naive_features(store, feature_set, lookback):
    """For a warehouse without amendments."""
    notes, vectors = dict(list(store.table("note_tokens").groupby("patient_id"))), vectors_of(feature_set)
    for row in feature_set.features().itertuples():
        own = notes[row.patient_id].itertuples() if row.patient_id in notes else []
        seen = [
            note.tokens for note in own if note.available_time <= row.index_time < note.note_time + lookback
        ]
        assert_same_vector(row, pooled(seen, vectors))


def assert_same_frames(left, right):
    def plain(frame):
        return frame.assign(
            vector=[None if vector is None else vector.tolist() for vector in frame["vector"]]
        )

    pd.testing.assert_frame_equal(
        plain(left).reset_index(drop=True), plain(right).reset_index(drop=True), check_dtype=False
    )


def assert_current(store, *names):
    """The vectors that refreshes have kept up are those that rows at the last one's time get."""
    for feature_set in map(store.feature_set, names):
        latest = feature_set.latest()
        again = feature_set.at(latest[["patient_id", "index_time"]])
        assert latest["n_notes"].tolist() == again["n_notes"].tolist()
        for kept, made in zip(latest["vector"], again["vector"], strict=True):
            assert kept is made is None or (kept != made).sum() == 0
