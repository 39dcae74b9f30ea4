"""Which sign is the decimal point."""

import pyarrow as pa
import pytest

from noterep.ingest.values import read_numbers


@pytest.mark.parametrize(
    ("written", "numbers"),
    [
        ("1.200 1,200 7", [1.2, None, 7]),
        ("1.200 1,200 3.5", [1.2, None, 3.5]),
        ("1.200 1,200 3,5", [1200, 1.2, 3.5]),
        ("1.200 2.500.000", [1200, 2_500_000]),
        ("-1.200 1.234,5 high", [-1200, 1234.5, None]),
        ("1.020 3.5 0.125 4,2", [1.02, 3.5, 0.125, 4.2]),
        ("1.200 3,5 4,2 0.125", [1200, 3.5, 4.2, 0.125]),
    ],
)
def test_a_column_s_other_numbers_show_whether_a_dot_parts_thousands(written, numbers):
    assert read_numbers(pa.array(written.split())).to_pylist() == numbers
