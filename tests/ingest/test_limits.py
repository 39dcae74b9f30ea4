import gzip
import io
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from noterep.core.errors import InputError
from noterep.ingest import blocks, delimited, limits, parquet, patient_list
from noterep.ingest.blocks import line_blocks, plan_pieces, read_piece, read_table
from noterep.ingest.columns import Columns
from noterep.ingest.files import list_files
from noterep.ingest.limits import Allowance
from noterep.ingest.settings import Dialect
from noterep.ingest.sheets import read_sheets
from noterep.text.lexicons.parsing import read_lines

TEXT = Columns(["text"])


@pytest.mark.parametrize("size", [1, 4, 7, 100])
def test_lines_are_whole_wherever_a_block_ends(monkeypatch, size):
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", size)
    monkeypatch.setattr(blocks, "BLOCK_LINES", 2)
    found = list(line_blocks(io.StringIO("one\r\n\r\n \ntwo\u2028too\rthree\nfour", newline=""), "file"))
    assert [line.strip() for lines in found for line in lines] == ["one", "two\u2028too", "three", "four"]
    assert all(0 < len(lines) <= 2 for lines in found)


def test_a_line_past_the_limit_is_refused_without_reading_the_rest(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 10)
    for module in (blocks, limits):
        monkeypatch.setattr(module, "MAX_ROW_BYTES", 100)
    assert len(list(line_blocks(io.StringIO("x" * 98 + "\r\n", newline=""), "file"))) == 1
    with pytest.raises(InputError, match="a line is longer"):
        list(line_blocks(text := io.StringIO("x" * 10_000), "file"))
    assert text.tell() < 200


def test_short_rows_come_in_blocks_of_few_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_LINES", 10)
    (tmp_path / "a.csv").write_text("text\n" + "x\n" * 95)
    sizes = [len(table) for table, _ in read_piece(blocks.Piece(str(tmp_path / "a.csv")), TEXT, Dialect())]
    assert (sum(sizes), max(sizes)) == (95, 10)


@pytest.mark.parametrize("members", [1, 8])
def test_a_gzip_s_size_is_estimated_from_its_bytes(tmp_path, members):
    rng = random.Random(0)
    data = b"".join(rng.randbytes(50) * 30 for _ in range(12_000 // members))
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(data, 1) * members)
    assert list_files(str(tmp_path))[0].unpacked_bytes == pytest.approx(members * len(data), rel=0.25)


def test_a_gzip_that_packs_too_well_is_refused_by_every_reader(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "_FREELY_UNPACKED_BYTES", 1 << 20)
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"text\n" + b"fever\n" * 500_000))
    for read in (
        lambda: list_files(str(path))[0].unpacked_bytes,
        lambda: read_table(str(path), ["text"]),
        lambda: list(read_lines(str(path))),
        lambda: patient_list.read_patient_list(str(path)),
    ):
        with pytest.raises(InputError, match="100 times its size"):
            read()


def test_a_value_that_parquet_stores_once_counts_for_every_row(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_BLOCK_BYTES", 100_000)
    pq.write_table(pa.table({"text": ["x" * 10_000] * 500}), tmp_path / "a.parquet")
    (piece,) = plan_pieces(str(tmp_path / "a.parquet"), TEXT, Dialect())
    assert piece.least_bytes >= 5_000_000
    sizes = [len(table) for table, _ in read_piece(piece, TEXT, Dialect())]
    assert (sum(sizes), max(sizes)) == (500, 10)


@pytest.mark.parametrize("allowance", [Allowance(most_rows=3), Allowance(most_bytes=30)])
def test_an_input_that_is_held_whole_is_limited_over_all_its_files(tmp_path, allowance):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("text\nfever\ncough\n")
    with pytest.raises(InputError, match=r"b\.csv: more than"):
        read_sheets(list_files(str(tmp_path)), TEXT, Dialect(), allowance=allowance)
