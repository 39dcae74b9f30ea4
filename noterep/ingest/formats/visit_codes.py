"""The codes of the visits in a file, to show a user whose admissions were not recognised."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import with_columns
from noterep.ingest.outcomes import Outcome

_MOST_LISTED, _LONGEST_CODE = 5, 60


class VisitCodes:
    def __init__(self) -> None:
        self._counts = Counter[str]()
        self._has_admission = False

    def add(self, codes: pa.Array, has_admission: bool | np.bool_) -> None:
        """Counts the codes of one block's visits."""
        self._has_admission |= bool(has_admission)
        if not self._has_admission:
            distinct, counts = pc.value_counts(codes.drop_null()).flatten()
            self._counts.update(dict(zip(distinct.to_pylist(), counts.to_pylist(), strict=True)))

    def remarks(self) -> pa.Table:
        """Gives a remark for each of the commonest codes, unless some visit was an admission."""
        listed = [] if self._has_admission else self._counts.most_common(_MOST_LISTED)
        remarks = [
            f"visits are coded {code[:_LONGEST_CODE]}, in a file with no admission. "
            "If they are stays, list that code in `admissions`"
            for code, _ in listed
        ]
        counted = pa.table({"reason": remarks, "rows": [count for _, count in listed]})
        return with_columns(counted, key=Outcome.REMARK, outcome=Outcome.REMARK)
