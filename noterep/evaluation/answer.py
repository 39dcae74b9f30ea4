"""The sentence that opens the report: do notes add anything to codes?"""

import pandas as pd

from noterep.evaluation.added_value import CHANCE, AddedValue
from noterep.evaluation.design import StudyDesign, listed
from noterep.evaluation.results import FEWEST_FOR_A_VERDICT


def answer(added: AddedValue, design: StudyDesign) -> str:
    """Gives the answer over all sizes, with the figures of the largest, whether or not they are the best."""
    rows = added.rows(added.overall)
    rarer_class = min(task.rarer_class for task in added.tasks)
    if rarer_class < FEWEST_FOR_A_VERDICT:
        reply, support = "It is too early to say", f"a class has only {rarer_class} {design.tested_on}"
    else:
        reply, support = _reply(rows), _by_size(rows)
    if added.has_codes:
        change = "adding notes to codes"
    else:
        reply = f"The {design.tested_on} have no codes to add to"
        rival = "chance" if added.against == CHANCE else "the number of notes"
        change = f"using what the notes say in place of {rival}"

    last, source = rows.iloc[-1], " (on synthetic data)" * design.is_synthetic
    return (
        f"{reply}{source}: with {last.n:,} training patients, {change} takes {_measure(added, design)} "
        f"from {last.auroc_against:.3f} to {last.auroc:.3f} ({last.difference:+.3f}, 95% interval "
        f"{last.low:+.3f} to {last.high:+.3f}), and {support}."
    )


def _reply(rows: pd.DataFrame) -> str:
    if (rows.low > 0).any():
        return "Yes" if (rows.low > 0).all() else "At some sizes"
    return "No" if (rows.high < 0).any() else "Not clearly"


def _by_size(rows: pd.DataFrame) -> str:
    """Says at which sizes the interval lies on one side of zero."""
    clauses = []
    for change, is_clear in (("gain", rows.low > 0), ("loss", rows.high < 0)):
        if is_clear.any():
            sizes = listed([f"{size:,}" for size in rows.n[is_clear]])
            where = " at every size" if is_clear.all() else f" only at N = {sizes}"
            clauses.append(f"the {change} is beyond noise{where * (len(rows) > 1)}")
    return " while ".join(clauses) or f"the change is within noise{' at every size' * (len(rows) > 1)}"


def _measure(added: AddedValue, design: StudyDesign) -> str:
    names = [task.name for task in added.tasks]
    if len(names) > 1:
        return f"the mean AUROC of {len(names)} tasks ({design.outcomes(names)})"
    return (
        f"the AUROC for \N{LEFT DOUBLE QUOTATION MARK}{design.title(names[0])}\N{RIGHT DOUBLE QUOTATION MARK}"
    )
