"""Events as tokens. The codes that a row sees of one day count as one note, and so do its age and sex.

| event | tokens |
|---|---|
| a diagnosis, `icd10cm` `I509` | `code/diagnosis/icd10cm/I50.9` and its CCS category, `code/ccs/108` |
| a drug or a procedure | `code/drug/rxnorm/11289`; without a code system, `code/drug/warfarin` |
| a lab that is flagged | `code/lab/loinc/2823-3:high` |
| a birth, a sex | `code/age/70-79` at the row's time, `code/sex/female` |
"""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import ALWAYS, TIME, as_array, joined, mask, microseconds, offsets_of, spans
from noterep.core.tokens import SEPARATOR, unjoin
from noterep.engine.dataset import Dataset, Engine
from noterep.ingest import ccs
from noterep.ingest.records import EVENTS, scan_versions
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import RUN

CODE = "code/"
DIAGNOSES = (f"{CODE}diagnosis/", f"{CODE}ccs/")
AGE = f"{CODE}age"  # stands for a birth, until a row's time makes an age of it
# A record is `lasting` if no lookback ends it.
CODE_RECORDS = pa.schema(
    {
        "patient_id": pa.string(),
        **dict.fromkeys(("note_time", "available_time", "replaced_at"), TIME),
        "tokens": pa.string(),
        "lasting": pa.bool_(),
    }
)
_LASTING = ["birth", "sex"]
IS_CODE = ~pc.field("deleted") & (
    pc.field("kind").isin(["diagnosis", "drug", "procedure", *_LASTING])
    | ((pc.field("kind") == "lab") & pc.field("flag").is_valid())
)
IS_CODE_OF_A_DAY = IS_CODE & ~pc.field("kind").isin(_LASTING)
_PARTS = ["kind", "code_system", "code", "flag"]
_AGES = pa.array([*(f"{AGE}/{start}-{start + 9}" for start in range(0, 90, 10)), f"{AGE}/90+"])
_DAY = 86_400_000_000
_LAST_DAY = (1 << 24) - 1


def has_codes(warehouse: Warehouse) -> bool:
    return any(map(len, warehouse.stream(EVENTS, ["kind"], IS_CODE)))


def scan_codes(engine: Engine, warehouse: Warehouse, where: pc.Expression) -> Dataset:
    """Reads the versions of the events that give tokens, as `CODE_RECORDS` with the run that `ingested` them.

    `where` may ask about runs and buckets, and holds for replacements too.
    """
    columns = ["patient_id", "event_time", "available_time", *_PARTS, RUN]
    events = scan_versions(engine, warehouse, EVENTS, columns, where & IS_CODE, where)
    return events.map(code_records, CODE_RECORDS.append(pa.field("ingested", pa.int64())))


def code_records(events: pa.Table) -> pa.Table:
    """Gives each event its tokens. Each distinct code is spelled once."""
    numbers = as_array(joined(events, _PARTS)).dictionary_encode().indices.to_numpy()
    distinct = events.select(_PARTS).take(np.unique(numbers, return_index=True)[1]).to_pylist()
    tokens = pa.array([SEPARATOR.join(tokens_of_event(**each)) for each in distinct], pa.string())
    return pa.table(
        {
            **{name: events[name] for name in ("patient_id", "available_time", "replaced_at")},
            "note_time": events["event_time"].fill_null(pa.scalar(ALWAYS, TIME)),
            "tokens": tokens.take(numbers),
            "lasting": pc.is_in(events["kind"], pa.array(_LASTING)),
            "ingested": events[RUN],
        }
    )


def age_bands(births: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Tells the whole decades from each birth to each time, both in microseconds. From 90 years on all are alike."""

    def calendar(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        months = moments.astype("datetime64[us]").astype("datetime64[M]")
        return months.astype(np.int64), moments - months.astype("datetime64[us]").astype(np.int64)

    (first_month, first_rest), (month, rest) = calendar(births), calendar(times)
    return np.clip((month - first_month - (rest < first_rest)) // 120, 0, len(_AGES) - 1)


def days_of(records: pa.Table) -> np.ndarray:
    """Numbers each record's day in UTC, in 24 bits. What lasts comes after every day."""
    days = (microseconds(records["note_time"]) - ALWAYS) // _DAY
    return np.where(mask(records["lasting"]), _LAST_DAY, np.clip(days, 0, _LAST_DAY - 1))


def as_notes(
    rows: pa.Table, records: pa.Table, seers: np.ndarray, seen: np.ndarray
) -> tuple[np.ndarray, pa.Table]:
    """Makes a note of each day's codes that a row sees. Row `seers[n]` sees the record `seen[n]`.

    It gives the notes in order, and first for each the number `row << 24 | day`.
    """
    keys, note_of = np.unique(seers << 24 | days_of(records)[seen], return_inverse=True)
    coded = unjoin(pc.if_else(records["lasting"].is_valid(), records["tokens"], ""))
    encoded = coded.flatten().dictionary_encode()
    spelled = pa.concat_arrays([encoded.dictionary, _AGES])
    offsets = offsets_of(coded.value_lengths().fill_null(0).to_numpy())
    bounds, places = spans(offsets[seen], offsets[seen + 1])
    token_ids, sightings = (
        encoded.indices.to_numpy()[places],
        np.repeat(np.arange(len(seen)), np.diff(bounds)),
    )

    is_birth = token_ids == pc.index(spelled, AGE).as_py()
    born, now = microseconds(records["note_time"]), microseconds(rows["index_time"])
    of_births = sightings[is_birth]
    token_ids[is_birth] = len(encoded.dictionary) + age_bands(born[seen[of_births]], now[seers[of_births]])

    order = pc.sort_indices(spelled).to_numpy()  # so that a note does not depend on its batch
    pairs = np.unique(note_of[sightings] << 32 | np.argsort(order)[token_ids])
    lengths = np.bincount(pairs >> 32, minlength=len(keys))
    tokens = pa.ListArray.from_arrays(
        offsets_of(lengths).astype(np.int32), spelled.take(order[pairs & 0xFFFFFFFF])
    )
    owners, days, tokens = rows.take(keys >> 24), keys & _LAST_DAY, pc.binary_join(tokens, SEPARATOR)
    # Rows that see one day see one note, as far as counts go. Each age is another note.
    names = pc.if_else(days == _LAST_DAY, tokens, pa.array(days).cast(pa.string()))
    notes = {
        "patient_id": owners["patient_id"],
        "note_id": pc.binary_join_element_wise(owners["patient_id"], names, SEPARATOR),
        "available_time": owners["index_time"],
        "tokens": tokens,
    }
    return keys, pa.table(notes)


def plain_name(token: str) -> str:
    """Puts a code's token into words, such as "high lab 2823-3 (loinc)"."""
    kind, _, rest = token.removeprefix(CODE).partition("/")
    if kind == "ccs":
        return f"diagnosis category: {ccs.names()[int(rest)]}"
    if kind in ("age", "sex"):
        return f"{kind} {rest}"
    if kind == "lab":
        rest, _, level = rest.rpartition(":")
        kind = f"{level} lab"
    system, code = found.groups() if (found := re.fullmatch(r"(.*\S)/(.+)", rest)) else (None, rest)
    category = ccs.category(system, code) if kind == "diagnosis" else ccs.UNMAPPED
    remark = ccs.names()[category] if category > 0 else system
    return f"{kind} {code}" + f" ({remark})" * bool(remark)


def tokens_of_event(kind: str, code_system: str | None, code: str, flag: str | None) -> Sequence[str]:
    """Gives an event's token, and after it that of a diagnosis's category."""
    if kind == "birth":
        return [AGE]
    category = ccs.category(code_system, code) if kind == "diagnosis" else ccs.UNMAPPED
    if kind == "sex":
        code_system = None
    elif category != ccs.UNMAPPED or (kind == "diagnosis" and code_system in ("icd9cm", "icd10cm")):
        code = code.replace(".", "").upper()  # sources differ in the dot
        stem = 3 + (code_system == "icd9cm" and code.startswith("E"))
        code = f"{code[:stem]}.{code[stem:]}".rstrip(".")
    elif kind == "drug" and not code_system:  # a name, which sources write in any case
        code = code.lower()
    code = re.sub(r"\s*/\s*", " / ", code)  # so that only a code system ends in a bare slash
    token = re.sub(r"[\x00-\x1f]", " ", "/".join(filter(None, [kind, code_system, code])))
    return [CODE + token + f":{flag}" * (kind == "lab"), *[f"{CODE}ccs/{category}"] * (category > 0)]
