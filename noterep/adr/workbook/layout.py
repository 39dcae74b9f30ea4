"""The workbook's columns."""

from typing import NamedTuple, get_args

from noterep.adr.decision import Outcome, Preventability, Seriousness
from noterep.adr.overlay import CONFIRMED, DISMISSED, DUPLICATE
from noterep.adr.scale import ANSWERS, QUESTIONS


class Column(NamedTuple):
    name: str  # its heading is this with a capital and spaces
    width: int  # in characters
    hint: str = ""  # above the heading
    is_typed: bool = False  # by the reviewer
    choices: tuple[str, ...] = ()

    @property
    def heading(self) -> str:
        return self.name.replace("_", " ").capitalize().replace(" id", " ID")


COLUMNS = (
    Column("drug", 17, "Best first. Fill in the yellow columns."),
    Column("event", 20, "A row that you leave alone stays open."),
    Column("quotation", 56, "This workbook holds patient data."),
    Column("decision", 13, "Is it a reaction?", True, (CONFIRMED, DISMISSED, DUPLICATE)),
    Column("reviewer", 16, "Your name. Once is enough.", True),
    Column("remark", 26),
    Column("patient_id", 13),
    Column("first_seen", 12),
    Column("seriousness", 17, "All the rest is optional.", True, get_args(Seriousness)),
    Column("preventability", 20, "", True, get_args(Preventability)),
    Column("outcome", 16, "", True, get_args(Outcome)),
    Column("comment", 32, "", True),
    Column("naranjo_answers", 76, "These stand, unless you give others to the right."),
    *(
        Column(f"q{number}", 15, question.about(None, None), True, ANSWERS)
        for number, question in QUESTIONS.items()
    ),
    *(
        Column(f"q{number}_evidence", 24, "Words from one of the patient's notes", True)
        for number in QUESTIONS
    ),
    Column("case_id", 20, "Leave these two as they are."),
    Column("stamp", 16),
)
TYPED = tuple(column.name for column in COLUMNS if column.is_typed)
