import shutil
from dataclasses import replace

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from noterep.warehouse.erased import Erased
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.writer import open_writer
from tests.hospital import PATIENTS, assert_same_frames
from tests.naive import Row, day

NAME, ID = "Zebulon", PATIENTS[2]


def test_an_erased_patient_is_in_no_file_and_stays_out(engine, site, capsys):
    misfiled = Row("misfiled", PATIENTS[3], day(28), f"{NAME} has gout", day(28))
    theirs = [
        Row("theirs", ID, day(29), f"{NAME} has fever"),
        misfiled,
        replace(misfiled, patient_id=ID, available_time=day(31)),
    ]
    rejects = [
        Row("undated", ID, NAME, NAME),
        Row("slipped", NAME, ID, "x"),
        Row("unowned", "", day(1), NAME),
        Row("kept", "else", "soon", "x"),
    ]

    def deliver(name):
        site.write(name, [*theirs, *rejects, *(Row(f"more{n}", "else", day(1), "rash") for n in range(5))])
        with (site.folder / name).open("a") as file:
            file.write(f"{ID},{NAME}\n")

    deliver("notes/more.csv")
    site.do("refresh", "--as-of", "2024-02-06")
    site.do("run", feature_sets__glove__dim=4)
    write_deltalake(site.warehouse / "unregistered", pa.table({"patient_id": [ID, "else"]}))
    (site.warehouse / "unregistered/README.md").write_text("Ours")
    (site.warehouse / "notes/_left-by-a-crash.tmp").write_text(NAME)
    weights, others = site.glove().concept_vectors(), site.glove().latest().query("patient_id != @ID")
    (site.folder / "erase.txt").write_text(f"{ID}\nmistyped\n")
    capsys.readouterr()

    site.do("erase", "--patients", site.folder / "erase.txt")
    receipt = capsys.readouterr().out
    for line in (
        "Erased 2 patients",
        "1 of them had no notes",
        "  notes: 13 rows",
        "unregistered: 1 rows",
        "glove v1: ",
        "glove v2: ",
    ):
        assert line in receipt
    assert ID not in receipt
    assert site.files_with(NAME, ID) == []
    assert (site.warehouse / "unregistered/README.md").exists()
    assert_same_frames(site.glove().concept_vectors(), weights)
    assert_same_frames(site.glove().latest(), others)
    assert len(site.store.table("notes")) == 110 + 5
    assert site.store.table("quarantine")["row"].notna().sum() == 1

    deliver("notes/again.csv")
    for name in ("events.csv", "cohort.csv", "notes/first.csv"):
        (site.folder / name).write_text((site.folder / name).read_text() + "\n")
    site.do("run", feature_sets__glove__dim=4)
    assert "14 erased" in capsys.readouterr().err
    assert site.files_with(NAME, ID) == []
    features = site.glove().features()
    assert len(features) == 24
    assert_same_frames(site.glove().at(features), features)


def test_a_user_s_table_is_purged_whenever_it_comes_or_else_stops_the_erasure(site, capsys):
    (site.folder / "erase.txt").write_text(ID)
    erase = ("erase", "--patients", site.folder / "erase.txt")
    for table, options in [
        ({"note_id": ["old2"]}, None),
        ({"patient_id": [ID]}, {"delta.appendOnly": "true"}),
    ]:
        write_deltalake(site.warehouse / "mine", pa.table(table), configuration=options)
        before = site.files()
        site.do(*erase, expect=2)
        assert "Move it out" in capsys.readouterr().err
        assert site.files() == before
        shutil.rmtree(site.warehouse / "mine")
    site.do(*erase)
    write_deltalake(site.warehouse / "mine", pa.table({"patient_id": [ID, "else"]}))
    site.do(*erase)
    assert site.files_with(ID) == []
    assert site.delta_tables()["mine"] == ["{'patient_id': 'else'}"]


def test_a_rejected_row_that_only_shares_a_number_with_an_erased_patient_is_not_theirs():
    erased = Erased("salt", frozenset([Erased("salt").hash("patient_id", "2")]))
    rows = pa.table(
        {"note_id": ["2", "3"], "patient_id": ["b", "b"], "row": ['{"note_id": "2"}', '{"note_id": "3"}']}
    )
    assert not erased.covers(rows).any()
    assert erased.blank_doubtful(rows)["row"].to_pylist() == [None, '{"note_id": "3"}']


def test_a_table_without_a_patient_id_must_say_that_it_needs_none(tmp_path):
    with (
        open_writer(str(tmp_path / "warehouse")) as warehouse,
        pytest.raises(RuntimeError, match="escape erasure"),
    ):
        warehouse.write("summaries", pa.table({"text": [NAME]}))


@pytest.mark.parametrize(("source", "kept_out"), [("{path: notes}", 0), ("{path: notes, format: fhir}", 1)])
def test_a_fhir_note_stays_out_under_the_id_of_a_merged_record(site, source, kept_out):
    (site.folder / "gone.txt").write_text(ID)
    site.do("erase", "--patients", site.folder / "gone.txt", sources__notes=source)
    returning = pa.table({"note_id": ["old2", "old3"], "patient_id": ["merged", PATIENTS[3]]})
    assert Warehouse(str(site.warehouse)).erased().covers(returning).tolist() == [kept_out, False]
