"""What can become of a row that ingest reads."""

from enum import StrEnum

import pyarrow as pa


class Outcome(StrEnum):
    """The values of the column `outcome`. It is null while nothing has been held against a row."""

    STORED = "stored"
    EDIT = "edit"  # stored, as a version that counts from its arrival
    CORRECTION = "correction"  # stored, in place of a version that no row will see
    UNCHANGED = "unchanged"  # the warehouse has it already
    DUPLICATE = "duplicate"  # of another row of this delivery
    SKIPPED = "skipped"  # sound, but not wanted
    ERASED = "erased"  # an erased patient's
    REJECTED = "rejected"  # quarantined as faulty
    SET_ASIDE = "set aside"  # quarantined through no fault of its own, since another row holds
    REJECTED_BEFORE = "rejected before"  # in a file that is read again

    # These stand for a stored record, and for no row of a file.
    HELD = "held"  # as it is, for the delivery to be compared with
    REPLACED = "replaced"  # a version that this delivery ends
    RETRACTION = "retraction"  # stored, because a snapshot lacks the record or another row rules it out

    # These carry a message to the driver, in `reason`.
    REMARK = "remark"  # something about good rows that the user should hear of
    VALUE = "value"  # a hash of one value of a column that may have only one
    DATE_ORDER = "date order"  # which of day and month a file has shown to come first
    ERROR = "error"  # what stopped the reading of a file
    CUT_SHORT = "cut short"  # the place of a table of which `check` read only the start


KEPT = (Outcome.STORED, Outcome.EDIT, Outcome.CORRECTION, Outcome.RETRACTION)
QUARANTINED = (Outcome.REJECTED, Outcome.SET_ASIDE)

# The columns that go with an outcome. `rows` is how many rows of the file this one stands for.
OUTCOME_FIELDS = [
    ("file", pa.string()),
    ("rows", pa.int64()),
    ("outcome", pa.string()),
    ("reason", pa.string()),
    ("row", pa.string()),
]
