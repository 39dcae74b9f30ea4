"""Reading some patients' rows: right, little, and without a JVM."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import DeltaTable

from noterep.core.arrays import to_lists
from noterep.engine.local import LocalEngine
from noterep.features import latest
from noterep.warehouse.consistent import read_consistently
from noterep.warehouse.data_files import by_patient
from noterep.warehouse.tables import of_patients
from noterep.warehouse.upkeep import sweep
from noterep.warehouse.writer import open_writer
from tests.hospital import assert_same_frames


def share_read(warehouse, table, patient):
    """Of the bytes of the table's row groups, those that a read of one patient cannot rule out."""

    def size(where):
        files = warehouse.every_row(table)
        return sum(
            group.total_byte_size
            for file in files.get_fragments(where)
            for group in file.subset(where, files.schema).row_groups
        )

    return size(of_patients(pa.array([patient]))) / size(pc.scalar(True))


def test_some_patients_are_a_part_of_all(fitted):
    glove = fitted.glove()
    everyone = glove.features()
    for given, ids in [("patient3", ["patient3"]), (everyone["patient_id"][:3], ["nobody", "patient0"])]:
        assert_same_frames(glove.features(given), everyone[everyone["patient_id"].isin(ids)])
    for nobody in ([], 42, [1.0, None], {"absent"}):
        assert list(glove.features(nobody).columns) == list(everyone.columns)
        assert glove.features(nobody).empty


def test_a_read_is_repeated_if_a_job_publishes_meanwhile(site):
    seen = []

    def read(warehouse):
        seen.append(warehouse.state.run)
        if len(seen) == 1:
            site.do("refresh", "--as-of", "2024-02-06")
        return warehouse.state.run

    assert (read_consistently(str(site.warehouse), read), seen) == (2, [1, 2])


def test_reading_a_patient_loads_no_spark(fitted):
    script = "import sys, noterep; noterep.open(sys.argv[1]).feature_set('glove').features('patient1'); "
    script += "sys.exit('pyspark' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, fitted.warehouse], check=True)


def test_one_vector_is_read_from_one_row_group_also_after_nights_are_merged(tmp_path):
    vectors = pa.table(
        {
            "patient_id": [str(number) for number in range(12_000)],
            "n_notes": np.ones(12_000, np.int32),
            "vector": to_lists(np.random.default_rng(0).random((12_000, 300), np.float32)),
        }
    )
    with open_writer(str(tmp_path)) as warehouse:
        warehouse.write("latest", by_patient(LocalEngine().from_table(vectors), vectors.nbytes))
        warehouse.publish("first", {}, {})
        assert 0 < share_read(warehouse, "latest", "42") < 0.15

        for night in range(2, 8):
            ids = [str(number) for number in range(night, 12_000, 10)]
            matrix = np.random.default_rng(night).random((len(ids), 300), np.float32)
            rows = {
                "patient_id": ids,
                "n_notes": np.full(len(ids), night, np.int32),
                "vector": to_lists(matrix),
            }
            warehouse.write("latest", pa.table(rows))
            warehouse.publish("night", {}, {})
        before = latest.current_vectors("latest").read(warehouse, latest.COLUMNS).sort_by("patient_id")
        latest.drop_superseded(warehouse, "latest")
        warehouse.publish("merged", {}, {})
        sweep(warehouse)
        assert warehouse.read("latest").sort_by("patient_id") == before
        assert 0 < share_read(warehouse, "latest", "42") < 0.15


def test_tables_that_a_user_compacted_with_deltalake_can_be_filtered(site):
    def read():
        notes = site.store.table("notes", filters=[("patient_id", "=", "patient1"), ("text", "!=", "")])
        return (
            sorted(notes["note_id"]),
            site.glove().at(site.store.table("cohort")),
            site.glove().features("patient1"),
        )

    before = read()
    for table in ("notes", "note_tokens", "feature_sets/glove/v1/features"):
        DeltaTable(site.warehouse / table).optimize.z_order(["_bucket"])
    (rewritten,) = DeltaTable(site.warehouse / "notes").file_uris()
    assert pq.read_schema(rewritten).field("patient_id").type == pa.string_view()
    after = read()
    assert before[0] == after[0]
    assert_same_frames(before[1], after[1])
    assert_same_frames(before[2], after[2])
    (site.folder / "ids.txt").write_text("patient1\n")
    site.do("erase", "--patients", site.folder / "ids.txt")
    assert read()[0] == []
