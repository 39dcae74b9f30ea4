"""`report.html`: one file, with no script and nothing fetched."""

import math
from itertools import cycle
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from noterep.evaluation import charts
from noterep.evaluation.added_value import AddedValue
from noterep.evaluation.findings import Findings
from noterep.evaluation.relatedness import NEIGHBOURS
from noterep.evaluation.results import ALL_TASKS, BASELINES, FEWEST_FOR_A_VERDICT, winners

# Okabe and Ito's colours, which colour-blind readers can tell apart. Further series repeat them with dashes.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288")
_STYLES = [(colour, dashes) for dashes in ("none", "7 3", "10 3 2 3") for colour in _COLOURS]
_BASELINE_STYLES = dict(zip(BASELINES, [("#8c8c8c", "2 3"), ("#333333", "2 3")], strict=True))


def render(package: str, template: str, **values: Any) -> str:
    """Fills in one of a package's templates, which may extend `page.html`. Every value is escaped."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"score": _score, "signed": "{:+.3f}".format, "count": "{:,}".format}
    return environment.get_template(template).render(**values)


def render_report(findings: Findings) -> str:
    results, added, tasks = findings.results, findings.added_value, []
    for task in findings.plan.tasks.values():
        rows, sizes = results[results.task == task.name], list(task.subsamples)
        tasks.append(
            {
                "name": task.name,
                "sizes": sizes,
                "gains": list(added.rows(task.name).itertuples()) if added else [],
                "chart": charts.learning_curves(rows),
                "cells": {(row.feature_set, row.n): row for row in rows.itertuples()},
                "best": rows.groupby("n").auroc.max().to_dict(),
            }
        )
    attrition = findings.plan.attrition
    return render(
        __package__,
        "report.html",
        findings=findings,
        tasks=tasks,
        opening=_opening(added) if added else None,
        winners=winners(findings.plan, results, findings.comparisons, findings.design.tested_on),
        sizes=sorted(set(results.n)),
        all_tasks=ALL_TASKS,
        fewest=FEWEST_FOR_A_VERDICT,
        styles=dict(zip((each.name for each in findings.feature_sets), cycle(_STYLES))) | _BASELINE_STYLES,
        columns={each.name: each.columns for each in findings.feature_sets},
        appendix=list(results.sort_values("n", kind="stable").itertuples()),
        attrition_steps=_attrition_steps(attrition),
        frame=charts,
        neighbours=NEIGHBOURS,
    )


def _opening(added: AddedValue) -> dict[str, Any]:
    rows = added.rows(added.overall)
    return {"chart": charts.gains(rows), "rows": list(rows.itertuples())}


def _attrition_steps(attrition: dict[str, dict[str, int]]) -> list[str]:
    """Orders the steps of attrition: the total, then the reasons that removed any row, then what is left."""
    steps = list(dict.fromkeys(step for counts in attrition.values() for step in counts))
    removals = [step for step in steps if any(counts.get(step, 0) < 0 for counts in attrition.values())]
    return [*steps[:1], *removals, *next((list(counts)[-4:] for counts in attrition.values()), [])]


def _score(value: float, decimals: int = 3) -> str:
    return "\N{EN DASH}" if math.isnan(value) else f"{value:.{decimals}f}"
