"""Cells as people type them. Each reader gives null for what it cannot read."""

from base64 import b64encode

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import Column, as_array

_NULL_WORDS = pa.array(
    ["", "null", "NULL", "Null", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "None", r"\N"]
)
_YES = ("1", "true", "t", "yes", "y")
_NO = ("0", "false", "f", "no", "n")
_NO_TEXT = pa.scalar(None, pa.string())
_FIRST_GROUP = r"[+-]?[1-9]\d{0,2}"  # of a number whose thousands are parted


def as_text(column: Column) -> pa.Array:
    column = as_array(column)
    if pa.types.is_floating(column.type):
        # pandas makes floats of whole numbers beside a gap, and Arrow would print the long ones as 1e+10.
        spelled = [None if x is None or x != x else repr(x).removesuffix(".0") for x in column.to_pylist()]
        return pa.array(spelled, pa.string())
    if pa.types.is_decimal(column.type):  # as databases export their numeric ids
        digits = pa.array([None if x is None else f"{x:f}" for x in column.to_pylist()], pa.string())
        return pc.replace_substring_regex(digits, r"\.0+$", "")
    if column.type in (pa.binary(), pa.large_binary()):  # a PDF travels as base64, as it does in a text file
        cells = [b64encode(x) if x and x.startswith(b"%PDF-") else x for x in column.to_pylist()]
        column = pa.array(cells, pa.binary())
    return column.cast(pa.string())


def as_id(column: Column) -> pa.Array:
    """Turns a column of ids into text, less the `.0` that pandas adds when it saves whole numbers beside a gap."""
    return pc.replace_substring_regex(as_text(column), r"^(-?\d+)\.0+$", r"\1")


def is_blank(column: Column) -> pa.Array:
    if column.type not in (pa.string(), pa.large_string()):
        return as_array(pc.is_null(column, nan_is_null=True))
    return as_array(pc.or_(pc.equal(pc.binary_length(column), 0), pc.utf8_is_space(column))).fill_null(True)


def tidy(column: Column) -> pa.Array:
    """Turns a column into trimmed text, with the words that exports use for null as null. Times stay times."""
    if pa.types.is_temporal(column.type):
        return as_array(column)
    text = pc.utf8_trim_whitespace(as_text(column))
    return pc.if_else(pc.is_in(text, _NULL_WORDS), _NO_TEXT, text)


def read_flags(text: pa.Array) -> pa.Array:
    words = pc.utf8_lower(pc.utf8_normalize(as_text(text), "NFKC"))
    words = pc.replace_substring_regex(words, r"^([01])([.,]0*)?(e[+-]?0+)?$", r"\1")
    return pc.less(pc.index_in(words, pa.array(_YES + _NO)), len(_YES))


def read_choice(text: pa.Array, choices: dict[str, str]) -> pa.Array:
    """Looks words up without regard to case, spaces or punctuation."""
    squashed = pc.replace_substring_regex(
        pc.utf8_lower(pc.utf8_normalize(as_text(text), "NFKC")), r"[\s\pP]", ""
    )
    return pc.take(list(choices.values()), pc.index_in(squashed, pa.array(list(choices))))


def unless(text: pa.Array, pattern: str) -> pa.Array:
    """Gives the text, with null in place of each value that matches the pattern."""
    text = as_text(text)
    return pc.if_else(pc.match_substring_regex(text, pattern), _NO_TEXT, text)


def read_numbers(text: pa.Array) -> pa.Array:
    """Reads plain numbers. A comma is a decimal point unless it could part thousands, as in 1,200.

    Where the other numbers show that the comma is the decimal point, 1,200 is 1.2 and 1.200 is 1200.
    """
    encoded = as_text(text).dictionary_encode()
    spelled = pc.utf8_normalize(encoded.dictionary, "NFKC")
    if _count_showing(spelled, point=",", groups=r"\.") > _count_showing(spelled, point=r"\.", groups=","):
        is_grouped = pc.match_substring_regex(spelled, rf"^{_FIRST_GROUP}(\.\d{{3}})+(,\d+)?$")
        spelled = pc.if_else(is_grouped, pc.replace_substring(spelled, ".", ""), spelled)
    else:
        spelled = unless(spelled, rf"^{_FIRST_GROUP},\d{{3}}$")
    spelled = pc.replace_substring(spelled, ",", ".")
    is_number = pc.match_substring_regex(spelled, r"^[+-]?(\d{1,30}\.?\d*|\.\d+)([eE][+-]?\d\d?)?$")
    return pc.if_else(is_number, spelled, _NO_TEXT).cast(pa.float64()).take(encoded.indices)


def _count_showing(spelled: pa.Array, *, point: str, groups: str) -> int:
    """Counts the numbers that can be read only with this decimal point, and the other sign between thousands."""
    either_way = rf"^{_FIRST_GROUP}[.,]\d{{3}}$"
    this_way = rf"^([+-]?\d*{point}\d+|{_FIRST_GROUP}({groups}\d{{3}})+({point}\d+)?)$"
    return pc.sum(pc.match_substring_regex(unless(spelled, either_way), this_way)).as_py() or 0
