"""What the models learn from and are tested on."""

from dataclasses import dataclass

from noterep.adr.answers.given import Answers, score_of
from noterep.adr.learning.marking import MarkedNote
from noterep.adr.scale import YES


@dataclass(frozen=True)
class Review:
    """People's answers about one case, as the models learn from them and are tested on them."""

    note_id: str
    patient_id: str
    split: str
    case: MarkedNote
    answers: Answers
    known: Answers  # from the tables of known reactions
    is_complete: bool

    @property
    def total(self) -> int:
        return score_of(self.known | self.answers).total

    @property
    def located(self) -> Answers:
        """The answers that tell which paragraphs are relevant. A bare yes has evidence, but nobody knows where."""
        return {
            number: answer for number, answer in self.answers.items() if answer.spans or answer.value != YES
        }
