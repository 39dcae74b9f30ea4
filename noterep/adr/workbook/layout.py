"""The workbook's columns, and its instructions."""

from typing import NamedTuple, get_args

from noterep.adr.decision import Outcome, Preventability, Seriousness
from noterep.adr.overlay import CONFIRMED, DISMISSED, DUPLICATE
from noterep.adr.scale import ANSWERS, QUESTIONS


class Column(NamedTuple):
    name: str
    heading: str  # by which it is found again, so workbooks that are out need it to stay as it is
    width: int  # in characters
    hint: str | None = None  # shown at a cell; only the columns for the reviewer have one
    choices: tuple[str, ...] = ()


TOPICS = {
    1: "Q1 Known reaction?",
    2: "Q2 Came after the drug?",
    3: "Q3 Better on stopping?",
    4: "Q4 Back on restarting?",
    5: "Q5 Other cause?",
    6: "Q6 Back on placebo?",
    7: "Q7 Toxic level?",
    8: "Q8 Follows the dose?",
    9: "Q9 Had it before?",
    10: "Q10 Objective signs?",
}
_OPTIONAL = "Optional."
COLUMNS = (
    Column("drug", "Drug", 17),
    Column("event", "Event", 20),
    Column("quotation", "Quotation", 56),
    Column("decision", "Decision", 13, "Is it a reaction to this drug?", (CONFIRMED, DISMISSED, DUPLICATE)),
    Column("reviewer", "Reviewer", 16, "Your name. If nobody else fills in this file, once is enough."),
    Column("remark", "Remark", 30),
    Column("patient_id", "Patient ID", 13),
    Column("first_seen", "First seen", 12),
    Column("seriousness", "Seriousness", 17, _OPTIONAL, get_args(Seriousness)),
    Column("preventability", "Preventability", 20, _OPTIONAL, get_args(Preventability)),
    Column("outcome", "Outcome", 16, _OPTIONAL, get_args(Outcome)),
    Column("comment", "Comment", 32, _OPTIONAL),
    Column("found", "Naranjo answers found", 90),
    *(
        Column(
            f"q{number}",
            TOPICS[number],
            16,
            f"{asks.about(None, None)} A blank keeps what was found.",
            ANSWERS,
        )
        for number, asks in QUESTIONS.items()
    ),
    *(
        Column(
            f"q{number}_evidence",
            f"Q{number} evidence",
            24,
            "Optional. Words from one of the patient's notes.",
        )
        for number in QUESTIONS
    ),
    Column("case_id", "Case ID", 20),
    Column("stamp", "Stamp", 16),
)
TYPED = tuple(column.name for column in COLUMNS if column.hint)
INSTRUCTIONS = (
    "The sheet Cases has a row for each suspected reaction, the likeliest first. It holds patient data.",
    "1. Read the quotation, and choose confirmed, dismissed or duplicate. A row that you leave alone stays open.",
    "2. Type your name under Reviewer. If nobody else fills in this file, once is enough.",
    "3. The other yellow columns are optional. The Naranjo answers that were found stand unless you give others.",
    "4. Save the file under a name of its own, in the folder that noterep takes answers from.",
    "You may sort, filter, and delete rows or columns. Keep the last two columns, which tell the cases apart.",
    "A row that cannot be used comes back in the next export, with the reason.",
)
