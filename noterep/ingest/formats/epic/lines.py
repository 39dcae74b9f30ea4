"""Joins the numbered lines of a note's version into its text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, mask

_USUAL_WIDTHS = (430, 1950)  # at which EHI exports and Clarity cut a line
_LEAST_WIDTH = 200
# A full line can be a little shorter: it may be cut at a space or by bytes, or have had a name taken out.
_NEARLY = 0.95


def texts_of(lines: pa.Array, offsets: np.ndarray, joiner: str | None, *, is_plain: bool) -> pa.Array:
    """Gives one text for each version, whose lines lie in order between two offsets.

    Without a `joiner`, a full line runs on into the next, and a shorter one ends with a line break.
    """
    if joiner is None:
        runs_on = _is_cut(lines, offsets, is_plain)
        runs_on[offsets[1:] - 1] = True
        lines = pc.binary_join_element_wise(lines, pc.if_else(runs_on, "", "\n"), "")
    return pc.binary_join(pa.ListArray.from_arrays(offsets.astype(np.int32), as_array(lines)), joiner or "")


def _is_cut(lines: pa.Array, offsets: np.ndarray, is_plain: bool) -> np.ndarray:
    """Tells which lines were cut at the export's width.

    No export states its width. Each version is judged by itself, so that its text never depends on what came with it.
    """

    def of_version(combine: np.ufunc, values: np.ndarray) -> np.ndarray:
        return np.repeat(combine.reduceat(values, offsets[:-1]), np.diff(offsets))

    lengths, is_last = pc.utf8_length(lines).to_numpy(), np.zeros(len(lines), bool)
    is_last[offsets[1:] - 1] = True
    longest = of_version(np.maximum, lengths)
    is_wide = longest >= _LEAST_WIDTH
    is_full = ~is_last & (lengths >= np.where(is_wide, _NEARLY, 1) * longest)

    is_usual = np.any([(_NEARLY * width <= longest) & (longest <= width) for width in _USUAL_WIDTHS], axis=0)
    is_repeated = of_version(np.add, (is_full & (lengths == longest)).astype(np.int64)) > 1
    starts_afresh = mask(pc.match_substring_regex(lines, r"^(\s*$|[\p{Lu}\d*•-])"))
    goes_on = of_version(np.logical_or, is_full & ~np.roll(starts_afresh, -1))
    # HNO_PLAIN_TEXT has a row for each line as it was typed, so short rows of one length mean nothing there.
    is_even = of_version(np.logical_and, is_full | is_last) & (not is_plain)
    return is_full & np.where(is_wide, is_usual | is_repeated | goes_on, is_even & goes_on)
