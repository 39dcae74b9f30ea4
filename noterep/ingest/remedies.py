"""What `check` advises for a source that would give nothing, or no admissions."""

import re

from noterep.ingest.checking import MALFORMED, MISSHAPEN
from noterep.ingest.settings import RecordSource
from noterep.ingest.tally import Tally

_STAY_CODES = {"omop": "visit_concept_id values", "fhir": "Encounter.class codes", "meds": "codes"}
# The first pattern that is found in a reason for skipping or rejecting rows gives its remedy.
_REMEDIES = {
    r"^unreadable \w*(time|date|dttm)": "write times as 2024-01-31 08:00, or name another column in `columns`",
    r"^unreadable kind": "write kinds such as admission, or name another column in `columns`",
    r"^(missing|unreadable) ": "if the value is in another column, name that in `columns`",
    re.escape(
        MALFORMED
    ): "quote the fields that hold a separator or a line break, or set `escape` or `quoted`",
    MISSHAPEN: "write one whole object on each line, and in FHIR a list for each element that may repeat",
    r"observation stay": "set `observation_stays: true`",
    r"class|kind of visit": "set `admissions` and `er_visits` to the site's own codes",
    r"nlp_system": "set `nlp_system` to a value that NOTE_NLP has, or remove it",
    r"no concept|a section": "name the column that has the concepts in `columns`",
    r"another status": "set `statuses` to the site's own",
    r"unsigned": "export the time of signing, or name its column in `columns`",
    r"of no note": "export the DocumentReferences too, into the folder that `path` names",
    r"Binary|URL": "export the Binary resources too, into the folder that `path` names",
    r"scan|not text": "export the notes as text, since scans are not read",
    r"no patient": "export the table that links notes to patients, or name its column in `columns`",
    r"no (text|time|code)": "export that too, or name its column in `columns`",
    r"another type of resource": "set `path` to the folder that has the resources of this source",
}


def about_nothing_stored(tally: Tally, *, is_sample: bool) -> str:
    """Says what became of the rows, and for each reason what would mend it."""
    counts, reasons = tally.counts, tally.skips + tally.reasons
    if not counts["read"]:
        causes = ["it has no rows. Set `path` to the files that have them, once they are written"]
    elif not reasons:
        causes = ["its rows are all `deleted`. If that column means something else, see to `columns`"]
    else:
        causes = [f"{why} ({count:,}): {_remedy(why, tally.source)}" for why, count in reasons.most_common()]
    lost = {"skipped": counts["skipped"], "rejected": counts["quarantined"]}
    shares = [f"{count:,} of {counts['read']:,} rows were {name}" for name, count in lost.items() if count]
    start = f"nothing {'in the sample ' * is_sample}would be stored"
    return f"{tally.source}: {'; '.join([start, *shares])}. {'. '.join(map(_capitalised, causes))}."


def about_no_admissions(source: RecordSource) -> str:
    if source.format in _STAY_CODES:
        return f"there are no admissions. Set `admissions` to the {_STAY_CODES[source.format]} of inpatient stays"
    where = "the table ADMISSIONS" if source.format else "rows whose kind is admission"
    return f"there are no admissions. They come from {where}; the setting `admissions` is for omop, fhir and meds"


def _remedy(reason: str, source: str) -> str:
    if reason.startswith("another code"):
        return (
            f"set {'`admissions` and `er_visits`' if source == 'events' else '`codes`'} to the export's codes"
        )
    found = (remedy for pattern, remedy in _REMEDIES.items() if re.search(pattern, reason))
    return next(found, "no setting reads such rows, so see that `path` and `format` name the right export")


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]
