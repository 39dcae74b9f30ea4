import pyarrow as pa
import pytest

from noterep.core.errors import InputError
from noterep.warehouse.upkeep import sweep
from noterep.warehouse.writer import Writer, open_writer

ROWS = pa.table({"patient_id": ["p"]})


def test_a_job_whose_lease_lapsed_leaves_the_next_job_s_rows_alone(tmp_path):
    with open_writer(str(tmp_path)) as first:
        first.write("rows", ROWS)
        first.publish("first", {}, {})
    lapsed = Writer(str(tmp_path), holds_lock=lambda: False)
    with open_writer(str(tmp_path)) as following:
        following.write("rows", ROWS)
        for change in (lambda: lapsed.write("rows", ROWS), lambda: sweep(lapsed)):
            with pytest.raises(InputError, match="Another job"):
                change()
        assert following.count_rows("rows") == 2
