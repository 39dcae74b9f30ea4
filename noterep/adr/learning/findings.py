"""Tests the models and their baselines, and writes up what came of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from noterep.adr.answers.given import score_of
from noterep.adr.learning import measures
from noterep.adr.learning.baselines import Judged, by_tfidf
from noterep.adr.learning.causality import Causality, Labelled
from noterep.adr.learning.contest import first_stage, merit
from noterep.adr.learning.models import duties
from noterep.adr.learning.relevance import Reader, Reading
from noterep.adr.learning.reviews import Review
from noterep.adr.learning.splits import has_categories
from noterep.adr.scale import CATEGORIES, IS_REACTION, QUESTIONS, category_of
from noterep.core.errors import InputError
from noterep.evaluation.report import render

SUM, MAJORITY, WITHOUT_RETRIEVAL = "sum", "majority", "_without_retrieval"
FIRST, SECOND, TOGETHER = "first_stage", "second_stage", "together"


@dataclass(frozen=True)
class Trial:
    training: list[Review]
    validation: list[Review]
    test: list[Review]
    readings: list[Reading]  # the second stage's, of the test cases
    won: list[int]  # the questions that it takes over

    @cached_property
    def stages(self) -> dict[str, list[Reading]]:
        """The test cases' readings by each stage, and by the two together, which is what the cases show."""
        first = first_stage(self.test, self.readings)
        return {
            FIRST: first,
            "encoder_alone": [replace(each, relevance=each.unaided) for each in self.readings],
            SECOND: self.readings,
            TOGETHER: [own.over(other, self.won) for own, other in zip(self.readings, first, strict=True)],
        }


@dataclass(frozen=True)
class Findings:
    tables: dict[str, pd.DataFrame]  # by the name of the file
    counts: dict[str, tuple[int, int]]  # each split's patients and cases
    chosen: list[str]  # the models that the worklist shows
    told_apart: list[bool]

    def write(self, out: Path, encoder: str) -> list[Path]:
        for name, table in self.tables.items():
            table.to_csv(out / f"{name}.csv", index=False, float_format="%.6g")
        page = render(
            "noterep.adr",
            "report.html",
            findings=self,
            encoder=encoder,
            headlines=self.headlines(),
            wordings=QUESTIONS,
            categories_in_order=CATEGORIES,
            **self.tables,
        )
        (out / "report.html").write_text(page, "utf-8")
        return [*(out / f"{name}.csv" for name in self.tables), out / "report.html"]

    def metrics(self) -> dict[str, float]:
        keys = {
            "relevance": ["label"],
            "causality": ["model"],
            "stages": ["question", "answered_by", "measure"],
        }
        keys |= {"relevance_baselines": ["model", "label"], "relevance_stages": ["model", "label"]}
        metrics = {
            ".".join(map(str, (name, *(row[key] for key in labels), column))): value
            for name, labels in (keys | {"questions": ["question"]}).items()
            for row in self.tables[name].to_dict("records")
            for column, value in row.items()
            if column not in labels
        }
        return metrics | ({"drugs_told_apart": float(np.mean(self.told_apart))} if self.told_apart else {})

    def headlines(self) -> list[str]:
        relevance = self.tables["relevance"].set_index("label")["f1"]
        baselines = self.tables["relevance_baselines"].set_index(["model", "label"])["f1"]
        stages = self.tables["relevance_stages"].set_index(["model", "label"])["f1"]
        scores = self.tables["causality"].set_index("model")["macro_f1"]
        sentences = [
            f"Relevant paragraphs: macro-F1 {relevance['macro']:.3f}, beside {baselines['tfidf', 'macro']:.3f} "
            f"for tf-idf and {baselines[MAJORITY, 'macro']:.3f} for the majority. "
            f"Alone, the first stage has {stages[FIRST, 'macro']:.3f} "
            f"and the encoder {stages['encoder_alone', 'macro']:.3f}."
        ]
        sentences += [
            f"Confirmed cases ranked above dismissed ones: AUROC {row[FIRST]:.3f} for the first stage and "
            f"{row[SECOND]:.3f} for the second."
            for row in self.tables["stages"].dropna().query("measure == 'auroc'").to_dict("records")
        ]
        if len(scores):
            shown = " and ".join(f"{scores[name]:.3f} for {name}" for name in self.chosen)
            whole_notes = scores[scores.index.str.endswith(WITHOUT_RETRIEVAL)]
            sentences.append(
                f"Causality category: macro-F1 {shown}, beside "
                + (f"at best {whole_notes.max():.3f} without retrieval and " if len(whole_notes) else "")
                + f"{scores[MAJORITY]:.3f} for the majority."
            )
        if self.told_apart:
            sentences.append(
                f"Where two drugs in one note have different answers to a question, both are answered right in "
                f"{sum(self.told_apart):,} of {len(self.told_apart):,} ({np.mean(self.told_apart):.0%})."
            )
        return sentences


def find(trial: Trial, reader: Reader, causality: Causality | None, seed: int) -> Findings:
    """Measures the models and their baselines on the test cases."""
    judged = Judged.of(trial.test, [reading.paragraphs for reading in trial.readings])
    if not len(judged.texts):
        raise InputError(
            "The test patients' answers are all a yes without evidence, so relevance cannot be tested."
        )
    training, validation = (
        Judged.of(reviews, [reader.paragraphs(review.case) for review in reviews])
        for reviews in (trial.training, trial.validation)
    )
    baselines = {
        "tfidf": by_tfidf(training, validation, judged),
        MAJORITY: np.full(len(judged.texts), measures.most_common(training.relevant.tolist(), False)),
    }
    by_stage = {
        name: measures.relevance_table(judged.relevant, measures.predicted_relevance(trial.test, readings))
        for name, readings in trial.stages.items()
    }
    tables = {
        "relevance": by_stage.pop(TOGETHER),
        "relevance_stages": _stacked(by_stage),
        "relevance_baselines": _stacked(
            {name: measures.relevance_table(judged.relevant, flags) for name, flags in baselines.items()}
        ),
        "questions": measures.question_table(trial.training, trial.test, trial.stages[TOGETHER], judged),
        "stages": _stage_table(trial),
        **_causality_tables(trial, causality, seed),
    }
    splits = {"training": trial.training, "validation": trial.validation, "test": trial.test}
    return Findings(
        tables,
        {name: (len({review.patient_id for review in own}), len(own)) for name, own in splits.items()},
        [SUM, *([causality.best] if causality else [])],
        measures.drugs_told_apart(trial.test, trial.stages[TOGETHER]),
    )


def _stage_table(trial: Trial) -> pd.DataFrame:
    """Sets the two stages side by side on each question, by the measure that chose between them in validation."""
    rows = [
        {
            "question": duties([question]),
            "answered_by": SECOND if question in trial.won else FIRST,
            "measure": "auroc" if question == IS_REACTION else "macro_f1",
            "cases": sum(question in review.answers for review in trial.test),
            **{name: merit(question, trial.test, trial.stages[name]) for name in (FIRST, SECOND)},
        }
        for question in sorted({number for review in trial.test for number in review.answers})
    ]
    return pd.DataFrame(rows)


def _causality_tables(trial: Trial, causality: Causality | None, seed: int) -> dict[str, pd.DataFrame]:
    test = [pair for pair in zip(trial.test, trial.readings, strict=True) if pair[0].is_complete]
    if not test:
        return dict.fromkeys(
            ("causality", "categories", "confusion"), pd.DataFrame(columns=["model", "macro_f1"])
        )
    whole_notes, training = _whole_notes(trial.test), _whole_notes(trial.training)
    predictions = (
        causality.predict([reading.retrieved(review.case) for review, reading in test]) if causality else {}
    )
    predictions[SUM] = [
        score_of(reading.answers | review.known).category
        for review, reading in zip(trial.test, trial.stages[TOGETHER], strict=True)
        if review.is_complete
    ]
    if has_categories(trial.training):
        validation = _whole_notes(trial.validation)
        unaided = Causality.fit(training, validation if validation.texts else training, seed)
        predictions |= {
            name + WITHOUT_RETRIEVAL: own for name, own in unaided.predict(whole_notes.texts).items()
        }
    predictions[MAJORITY] = [measures.most_common(training.categories, category_of(0))] * len(test)
    truth = whole_notes.categories
    return {
        "causality": measures.causality_table(truth, predictions),
        "categories": _stacked(
            {name: measures.class_table(truth, own, CATEGORIES) for name, own in predictions.items()}
        ),
        "confusion": measures.confusion_table(truth, predictions),
    }


def _whole_notes(reviews: Sequence[Review]) -> Labelled:
    complete = [review for review in reviews if review.is_complete]
    return Labelled(
        [each.case.marked((0, len(each.case.text))) for each in complete], [each.total for each in complete]
    )


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["model"]).reset_index("model")
