"""`adr train`: fine-tunes the encoder on the answers, and fits the causality models on what it retrieves."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.answers.stored import current_answers
from noterep.adr.learning.answered import load_reviews, readings_of
from noterep.adr.learning.causality import Causality, Labelled
from noterep.adr.learning.contest import fit_blends, questions_won
from noterep.adr.learning.examples import make_examples, questions_with_evidence
from noterep.adr.learning.models import duties, save_adr_models
from noterep.adr.learning.relevance import CLASSES, Reader, Reading
from noterep.adr.learning.reviews import Review
from noterep.adr.learning.splits import divide, has_categories, in_two_folds
from noterep.adr.settings import AdrSettings
from noterep.adr.tables import TRAINING_PATIENTS
from noterep.core.errors import InputError
from noterep.core.tracking import check_tracking, redact
from noterep.job import Job
from noterep.nn.bert.classifier import PairClassifier
from noterep.nn.learner import Schedule
from noterep.nn.train import expect_training, train_network

_PATIENCE = 2


def load_encoder(job: Job[AdrSettings]) -> PairClassifier:
    """Loads the checkpoint to start from, and says what else is missing, before any work is done."""
    config = job.config
    check_tracking(config.tracking, config.warehouse)
    expect_training(job)
    with job.progress.step("Loading the encoder"):
        return PairClassifier.from_checkpoint(config.adr_settings.encoder, len(CLASSES), config.seed)


def train_models(job: Job[AdrSettings], classifier: PairClassifier) -> None:
    config, settings = job.config, job.config.adr_settings
    training, validation = divide(load_reviews(job, job.warehouse, current_answers(job.warehouse)))
    if not (questions := questions_with_evidence(training)):
        raise InputError(
            f"None of the {len(training):,} answered cases of training patients marks its evidence. "
            "Give answers a `start` and an `end`, or quote the note under `evidence`."
        )
    untrained = Reader(classifier, questions, settings.paragraph_sentences, settings.precision)
    with job.progress.step("Making examples"):
        examples = make_examples(
            untrained, training + validation, settings.irrelevant_per_answer, config.seed
        )
    reader, curves = _fine_tune(job, "the encoder", untrained, examples)
    reader, readings = _blended(job, reader, training, validation)
    won = questions_won(reader, validation, readings)

    causality, held_out = None, any(review.is_complete for review in validation)
    if has_categories(training):
        checked = _labelled(validation, readings)
        learned = _cross_fitted(job, untrained, examples, training)
        with job.progress.step("Fitting the causality models"):
            causality = Causality.fit(learned, checked if held_out else learned, config.seed)

    splits = {review.patient_id: review.split for review in training + validation}
    patients = pa.table([list(splits), list(splits.values())], schema=TRAINING_PATIENTS.schema)
    save_adr_models(job.warehouse, redact(settings.encoder), reader, won, causality, patients)
    job.counts["adr"] = counts = {
        "patients": len(splits),
        "cases": len(training + validation),
        "examples": len(examples),
    }
    judged_on = (
        "in validation" if held_out else "on its own training cases, since no validation case is complete"
    )
    job.progress.say(
        f"The encoder learned: {duties(questions)}. "
        f"It takes over where it beat the first stage in validation: {duties(won)}. "
        + (
            f"Of the causality models, {causality.best} did best {judged_on}."
            if causality
            else "The answers give no categories to learn, so there are no causality models."
        )
    )
    job.track("adr train", metrics=counts, curves=curves)


def _blended(
    job: Job[AdrSettings], reader: Reader, training: list[Review], validation: list[Review]
) -> tuple[Reader, list[Reading]]:
    """Gives the reader its blends, and has it read the validation cases with them."""
    readings = readings_of(job, reader, validation, "validation")
    with job.progress.step("Blending the two stages"):
        reader = replace(reader, blends=fit_blends(reader, training, validation, readings))
    return reader, readings_of(job, reader, validation, "validation") if reader.blends else readings


def _fine_tune(
    job: Job[AdrSettings], name: str, reader: Reader, examples: pa.Table
) -> tuple[Reader, dict[str, list[float]]]:
    settings = job.config.adr_settings
    rate = settings.learning_rate or reader.classifier.usual_learning_rate
    learner = reader.classifier.learner(rate, settings.precision)
    schedule = Schedule(settings.batch_size, settings.epochs, _PATIENCE, job.config.seed)
    trained = train_network(
        job, name, learner, job.engine.from_table(examples.drop_columns("patient_id")), schedule
    )
    return replace(reader, classifier=reader.classifier.with_weights(trained.weights)), trained.curves


def _cross_fitted(
    job: Job[AdrSettings], untrained: Reader, examples: pa.Table, training: list[Review]
) -> Labelled:
    """Has each training case read by an encoder that never saw its patient, since new notes will be read so."""
    reviews, readings = [], []
    for number, fold in enumerate(in_two_folds(training), 1):
        others = ~pc.field("patient_id").isin([review.patient_id for review in fold])
        reader, _ = _fine_tune(job, f"fold {number}", untrained, examples.filter(others))
        complete = [review for review in fold if review.is_complete]
        reviews += complete
        readings += readings_of(job, reader, complete, f"fold {number}'s held-out")
    return _labelled(reviews, readings)


def _labelled(reviews: list[Review], readings: list[Reading]) -> Labelled:
    complete = [pair for pair in zip(reviews, readings, strict=True) if pair[0].is_complete]
    return Labelled(
        [reading.retrieved(review.case) for review, reading in complete],
        [review.total for review, _ in complete],
    )
