"""The confirmed cases, one to a line, for reporting to a regulator or a safety system."""

from pathlib import Path
from zoneinfo import ZoneInfo

from noterep.adr.overlay import ASSESSMENT, Row
from noterep.adr.scale import QUESTIONS
from noterep.core.spreadsheets import guarded, write_csv

_DAYS = {"first_seen": "first_time", "last_seen": "last_time", "decided_on": "decided_at"}
HEADER = (
    *("case_id", "patient_id", "drug", "drug_class", "event", "first_seen", "last_seen", "past"),
    *ASSESSMENT,
    *("total", "category", *(f"q{number}" for number in QUESTIONS)),
    *("reviewer", "decided_on", "note_id", "sentence"),
)


def write_line_listing(path: Path, cases: list[Row], timezone: str) -> None:
    """Writes the cases, oldest first, with their days in the site's time zone."""
    zone = ZoneInfo(timezone)

    def cell(case: Row, name: str) -> object:
        if name in _DAYS:
            return case[_DAYS[name]].astimezone(zone).date()
        value = case[name]
        return guarded(" ".join(value.split())) if isinstance(value, str) else value

    cases = sorted(cases, key=lambda case: (case["first_time"], case["case_id"]))
    write_csv(path, HEADER, ([cell(case, name) for name in HEADER] for case in cases))
