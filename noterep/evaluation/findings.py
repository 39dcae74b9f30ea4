"""Everything that an evaluation found. It holds counts and scores, and no patient's data."""

from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from noterep.evaluation.added_value import COLUMNS, AddedValue
from noterep.evaluation.answer import answer
from noterep.evaluation.design import StudyDesign
from noterep.evaluation.plan import Plan
from noterep.evaluation.results import verdicts
from noterep.evaluation.settings import Evaluation


@dataclass(frozen=True)
class Described:
    """A feature set or baseline, as the report introduces it."""

    name: str
    columns: int
    description: str


@dataclass(frozen=True)
class Findings:
    settings: Evaluation
    plan: Plan
    feature_sets: list[Described]
    results: pd.DataFrame
    comparisons: pd.DataFrame
    relatedness: pd.DataFrame
    remarks: list[str]
    design: StudyDesign
    added_value: AddedValue | None

    @property
    def answer(self) -> str | None:
        """Whether notes add anything to codes, in a sentence."""
        return answer(self.added_value, self.design) if self.added_value else None

    @cached_property
    def verdicts(self) -> dict[str, list[str]]:
        return verdicts(self.plan, self.results, self.comparisons, self.design.tested_on)

    def write_tables(self, folder: Path) -> list[Path]:
        """Writes the tables as CSV files.

        Empty ones are written too, so that none is left from an earlier evaluation.
        """
        skipped = pd.DataFrame(map(astuple, self.plan.skipped), columns=["task", "n", "reason"])
        steps = [(task, *step) for task, counts in self.plan.attrition.items() for step in counts.items()]
        added = self.added_value.table if self.added_value else pd.DataFrame(columns=COLUMNS)
        tables = {
            folder / "results.csv": self.results,
            folder / "comparisons.csv": self.comparisons,
            folder / "added_value.csv": added,
            folder / "attrition.csv": pd.DataFrame(steps, columns=["task", "step", "rows"]),
            folder / "skipped.csv": skipped.astype({"n": "Int64"}),
            folder / "relatedness.csv": self.relatedness,
        }
        for path, table in tables.items():
            # A label may be named anything, and a spreadsheet would run a name that starts like a formula.
            inert = table.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
            inert.to_csv(path, index=False, float_format="%.6g")
        return list(tables)

    def metrics(self) -> dict[str, float]:
        scores = {
            f"{measure}.{row.task}.{row.feature_set}.n{row.n}": getattr(row, measure)
            for row in self.results.itertuples()
            for measure in ("auroc", "auroc_sem", "auprc", "brier")
        }
        related = self.relatedness.itertuples()
        return scores | {f"relatedness.{row.relation}.{row.feature_set}": row.score for row in related}
