"""The source `answers`: what makes a row good, and which rows are news."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.scale import NO, QUESTIONS, UNKNOWN, YES
from noterep.adr.sheet import unguarded
from noterep.adr.spans import Span, locate, trimmed
from noterep.arrays import mask, with_columns
from noterep.config.adr import LONGEST_NAME, plain_name
from noterep.hashing import fingerprint
from noterep.sources.checking import Checker, as_json, checking, rejects
from noterep.sources.columns import Columns
from noterep.sources.tables import Block
from noterep.sources.times import TimeReader
from noterep.sources.values import as_text, read_choice
from noterep.sources.versions import CONTRADICTED, OUTRANKED

ANSWER_COLUMNS = Columns(
    ("note_id", "question", "answer"), ("start", "end", "drug", "event", "evidence", "suggested")
)
KEY = ("note_id", "drug", "event", "question")
BLANK = "skipped"  # the outcome of a row that nobody has answered
# Not 1 and 0, which on a worksheet are points.
_WORDS = (
    dict.fromkeys(("yes", "y", "true"), YES)
    | dict.fromkeys(("no", "n", "false"), NO)
    | dict.fromkeys(("unknown", "donotknow", "dontknow", "notknown", "unsure", "unk"), UNKNOWN)
)
_GROUPED = r"^[1-9]\d{0,2}(?:[,.'’\pZ]\d{3})+(?:[.,]00?)?$"  # noqa: RUF001 (the Swiss separator)
_NUMBER = r"^\+?\d+([.,]\d*)?([eE][+-]?\d+)?$"

Row = dict[str, Any]


def read_answers(files: Iterable[tuple[str, Iterable[Block]]], names: Mapping[str, str]) -> list[Row]:
    """A good row has no `outcome` yet. `names` gives the drug or event that a term stands for."""
    rows = []
    for file, blocks in files:
        for table, malformed in blocks:
            with checking(file):
                good, rejected = _check(table, names)
            rows += with_columns(good, file=file).to_pylist()
            rows += rejects(rejected, malformed, file).to_pylist()
    of_case = defaultdict(list)
    for row in rows:
        if row["outcome"] != "rejected":
            of_case[_key(row)[:-1]].append(row)
    for own in of_case.values():
        is_partial = _skips_a_suggestion(own)
        for row in own:
            row["partial"] = is_partial
    return rows


def _skips_a_suggestion(rows: list[Row]) -> bool:
    """Whoever leaves a model's answer blank, or deletes its row, has not agreed with it."""
    return any(row["outcome"] == BLANK and row["suggested"] in (YES, NO) for row in rows) or (
        any(row["suggested"] for row in rows) and {row["question"] for row in rows} != set(QUESTIONS)
    )


def _check(table: pa.Table, names: Mapping[str, str]) -> tuple[pa.Table, pa.Table]:
    def read_name(terms: pa.Array) -> pa.Array:
        plain = [term and plain_name(term) for term in unguarded(as_text(terms)).to_pylist()]
        return pa.array(
            [None if not term or len(term) > LONGEST_NAME else names.get(term, term) for term in plain],
            pa.string(),
        )

    checker = Checker(table, TimeReader("UTC", None))
    columns = {
        "note_id": unguarded(checker.read("note_id", required=True)),
        "question": checker.read("question", _read_question, required=True),
        "answer": checker.read("answer", lambda words: read_choice(words, _WORDS)),
        "suggested": pc.utf8_lower(checker.read("suggested")),
        "evidence": unguarded(checker.read("evidence")),
        **{name: checker.read(name, _read_whole_number) for name in ("start", "end")},
        **{name: checker.read(name, read_name) for name in ("drug", "event")},
    }
    checker.reject(
        mask(pc.xor(columns["start"].is_null(), columns["end"].is_null())), "a span needs a start and an end"
    )
    outcomes, reasons = (pc.if_else(columns["answer"].is_null(), word, None) for word in (BLANK, "no answer"))
    return checker.split(**columns, outcome=outcomes, reason=reasons, row=as_json(table))


def _read_whole_number(cells: pa.Array) -> pa.Array:
    text = pc.utf8_normalize(as_text(cells), "NFKC")
    is_grouped = pc.match_substring_regex(text, _GROUPED)
    text = pc.if_else(is_grouped, pc.replace_substring_regex(text, r"\D(\d{3})", r"\1"), text)
    text = pc.if_else(pc.match_substring_regex(text, _NUMBER), pc.replace_substring(text, ",", "."), None)
    numbers = text.cast(pa.float64())
    is_whole = pc.and_(pc.equal(numbers, pc.floor(numbers)), pc.less(numbers, 2**31))
    return pc.if_else(is_whole, numbers, None).cast(pa.int32())


def _read_question(cells: pa.Array) -> pa.Array:
    numbers = _read_whole_number(pc.replace_substring_regex(as_text(cells), r"(?i)^(q|question)\s*", ""))
    return pc.if_else(pc.is_in(numbers, pa.array(QUESTIONS, pa.int32())), numbers, None)


def attach_notes(rows: list[Row], notes: Mapping[str, Row]) -> None:
    """Gives each row its patient, and checks its evidence against the note's current text."""
    for row in rows:
        row["patient_id"] = notes.get(row["note_id"], {}).get("patient_id")
    for row in _open(rows):
        if not (note := notes.get(row["note_id"])) or note["text"] is None:
            _reject([row], "no stored note has this id and a text")
            continue
        text, span = note["text"], None
        withdraws_suggestion = row["answer"] == UNKNOWN and row["suggested"] in (YES, NO)
        if (row["evidence"] or row["start"] is not None) and not withdraws_suggestion:
            span = _evidence(row, text)
            if span is None:
                _reject([row], f"the {'evidence' if row['evidence'] else 'span'} is not in the note")
        row["start"], row["end"], row["evidence"] = (*span, text[slice(*span)]) if span else (None,) * 3
        row["note_version"], row["sheet"] = note["version"], fingerprint(row["file"])


def _evidence(row: Row, text: str) -> Span | None:
    """A quotation beats the offsets: it is what people edit, and tools count offsets in different units."""
    start, end = row["start"], row["end"]
    if row["evidence"]:
        return locate(text, row["evidence"], start or 0)
    return trimmed(text, (start, end)) if end <= len(text) and text[start:end].strip() else None


def settle_answers(rows: list[Row], stored: list[Row], *, last_file_wins: bool) -> list[Row]:
    """Gives each open row its outcome, and returns those to store. `stored` has every version, with its `run`."""
    delivered, history = defaultdict(list), defaultdict(list)
    for row in _open(rows):
        delivered[_key(row)].append(row)
    for row in stored:
        history[_key(row)].append(row)
    return [new for key, claims in delivered.items() for new in _settle(claims, history[key], last_file_wins)]


def _settle(rows: list[Row], history: list[Row], last_file_wins: bool) -> list[Row]:
    """For one question about one pair."""
    for sheet in {row["sheet"] for row in rows}:
        # A sheet that is saved again must not undo a later sheet's correction with a row that it always had.
        own, before = ([row for row in part if row["sheet"] == sheet] for part in (rows, history))
        if _claims(_telling(own)) <= _claims(newest(before)) <= _claims(own):
            _mark(own, "unchanged")
    rows = list(_open(rows))
    if rows and last_file_wins:
        last = max(row["file"] for row in rows)
        _mark([row for row in rows if row["file"] != last], "set aside", OUTRANKED)
        rows = list(_open(rows))
    if len({row["answer"] for row in _telling(rows)}) > 1:
        _reject(rows, CONTRADICTED)
        return []
    distinct = list({_claim(row): row for row in _telling(rows)}.values())
    _mark(rows, "duplicate")
    is_known = _claims(distinct) == _claims(newest(history))
    _mark(distinct, "unchanged" if is_known else "correction" if history else "stored")
    return distinct  # even if it is known, since it is now also this sheet's word


def newest(versions: list[Row]) -> list[Row]:
    last = max((row["run"] for row in versions), default=0)
    return [row for row in versions if row["run"] == last]


def _telling(rows: list[Row]) -> list[Row]:
    """Beside a row with evidence, one without any says only that the note was read."""
    cited = [row for row in rows if row["start"] is not None]
    silent = {UNKNOWN, *(row["answer"] for row in cited)} if cited else set()
    return [row for row in rows if row["start"] is not None or row["answer"] not in silent]


def _claim(row: Row) -> tuple[Any, ...]:
    return row["answer"], row["start"], row["end"], row["partial"]


def _claims(rows: list[Row]) -> set[tuple[Any, ...]]:
    return set(map(_claim, rows))


def _key(row: Row) -> tuple[Any, ...]:
    return tuple(row[name] for name in KEY)


def _open(rows: list[Row]) -> Iterator[Row]:
    return (row for row in rows if row["outcome"] is None)


def _mark(rows: list[Row], outcome: str, reason: str | None = None) -> None:
    for row in rows:
        row["outcome"], row["reason"] = outcome, reason


def _reject(rows: list[Row], reason: str) -> None:
    _mark(rows, "rejected", reason)
