"""Joins the numbered lines of a note's version into its text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, mask

_USUAL_WIDTHS = (430, 500, 1000, 1024, 2000, 2048, 4000, 8000)  # the first is that of EHI exports
_CLARITY_WIDTH = 1950
_LEAST_WIDTH = 200
_LONG = 1000  # few lines are typed so long, and fewer still end near a width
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

    starts_afresh = mask(pc.match_substring_regex(lines, r"^(\s*$|[\p{Lu}\d*•-])"))
    goes_on = is_full & ~np.roll(starts_afresh, -1)
    is_exact = is_full & (lengths == longest)
    fills_bytes = is_full & np.isin(pc.binary_length(lines).to_numpy(), _USUAL_WIDTHS)

    has_width = np.isin(longest, _USUAL_WIDTHS) | of_version(np.logical_or, fills_bytes)
    has_width |= is_wide & (of_version(np.add, is_exact.astype(np.int64)) > 1)
    has_width |= (longest >= _NEARLY * _CLARITY_WIDTH) & (longest <= _CLARITY_WIDTH)
    # HNO_PLAIN_TEXT has a row for each line as it was typed, so rows of another length mean little there.
    is_even = of_version(np.logical_and, is_full | is_last) & (not is_plain)
    has_width |= (is_even | (longest >= _LONG)) & of_version(np.logical_or, goes_on)
    # A line that falls short of a narrow width may as well be complete.
    is_cut_at_a_space = mask(pc.match_substring_regex(lines, r"\S $")) & (not is_plain)
    return has_width & is_full & (is_exact | fills_bytes | goes_on | is_cut_at_a_space | (longest >= _LONG))
