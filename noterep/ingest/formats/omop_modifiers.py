"""What NOTE_NLP's `term_exists` and `term_modifiers` say of a mention. Every tool writes them differently."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.tokens import FLAGS as FLAGS

REMARKS = {
    "unexplained": "mentions are said not to exist, with no reason, and are taken as uncertain",
    "unknown_key": "mentions have a modifier that is not known",
    "unknown_value": "mentions have a value of term_exists or of a modifier that is not known",
}
_YES, _NO = ("1", "true", "t", "yes", "y"), ("0", "false", "f", "no", "n")
_SILENT = ("", "null", "none", "unk", "unknown", "undef")
_AFFIRMED, _NEUTRAL = "affirmed", "neutral"


def _switch(flag: str, otherwise: str = _NEUTRAL) -> dict[str, str]:
    return dict.fromkeys(_YES, flag) | dict.fromkeys(_NO, otherwise)


_CERTAINTY = (
    dict.fromkeys(("positive", "affirmed", "present"), _AFFIRMED)
    | dict.fromkeys(("negated", "negative", "absent"), "negated")
    | dict.fromkeys(("possible", "probable", "hypothetical", "conditional", "low", "verylow"), "uncertain")
    | dict.fromkeys(("certain", "high"), _NEUTRAL)
)
_SUBJECT = dict.fromkeys(("patient", "self"), _NEUTRAL) | dict.fromkeys(
    ("family", "familymember", "other", "others", "donorfamilymember", "donorother"), "family"
)
_STATUS = dict.fromkeys(("present", "recent", "current", "past", "historical", "historyof"), _NEUTRAL) | {
    "hypothetical": "uncertain",
    "familyhistoryof": "family",
}
_MEANINGS = {
    **dict.fromkeys(("negation", "negated"), _switch("negated", _AFFIRMED) | _CERTAINTY),
    **dict.fromkeys(
        ("uncertain", "uncertainty", "conditional", "ruleout", "hypothetical", "general", "generic"),
        _switch("uncertain"),
    ),
    **dict.fromkeys(("certainty", "assertion"), _CERTAINTY),
    **dict.fromkeys(("subject", "experiencer"), _SUBJECT),
    **dict.fromkeys(("status", "temporality"), _STATUS),
    **dict.fromkeys(("historyof", "historical"), _switch(_NEUTRAL)),
    "polarity": {"-1": "negated", "1": _AFFIRMED, "0": _NEUTRAL} | _CERTAINTY,
    "family": _switch("family"),
}


def read_modifiers(exists: pa.Array, modifiers: pa.Array) -> pa.Table:
    """Reads each mention's modifiers into a column for each of `FLAGS` and `REMARKS`.

    Each distinct pair of values is read once.
    """
    pairs = pc.binary_join_element_wise(exists, modifiers, "\0", null_handling="replace").dictionary_encode()
    meanings = [_meanings(*pair.split("\0", 1)) for pair in pairs.dictionary.to_pylist()]
    columns = {
        name: pa.array([name in found for found in meanings], pa.bool_()) for name in (*FLAGS, *REMARKS)
    }
    return pa.table(columns).take(pairs.indices)


def _meanings(exists: str, modifiers: str) -> set[str]:
    flag, pairs = ("", f"{exists},{modifiers}") if "=" in exists else (exists.lower(), modifiers)
    found = set()
    for pair in filter(None, re.split("[,;|]", re.sub(r"[\s_\"'{}\[\]]", "", pairs.lower()))):
        key, _, value = pair.replace(":", "=", 1).partition("=")
        meanings = _MEANINGS.get(key.replace("-", ""))
        if meanings is None:
            found.add("unknown_key")
        elif value in meanings:
            found.add(meanings[value])
        elif value not in _SILENT:
            found |= {"unknown_value", "family"} if meanings is _SUBJECT else {"unknown_value"}
    if flag not in (*_YES, *_NO, ""):
        found.add("unknown_value")
    # A false flag has many causes besides negation, so by itself it says only that nothing is asserted.
    if flag not in (*_YES, "") and not found & {*FLAGS, _AFFIRMED}:
        found |= {"uncertain", "unexplained"}
    return found
