import random

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from noterep.adr.learning import causality
from noterep.adr.learning.causality import NGRAM_OPTIONS, Causality, Labelled, Linear, macro_f1
from noterep.adr.learning.measures import causality_table, class_table, confusion_table
from noterep.adr.scale import CATEGORIES, category_of

PHRASES = {
    "began after it": 2,
    "after it began": -1,
    "no other cause": 2,
    "other cause no": -1,
    "came back": 3,
}


def labelled(seed, count, most_phrases=3):
    """Some phrases differ only in their order, so single words do not tell the total."""
    rng = random.Random(seed)
    notes = [rng.sample(sorted(PHRASES), rng.randint(0, most_phrases)) for _ in range(count)]
    return Labelled([" xx ".join(note) for note in notes], [sum(map(PHRASES.get, note)) for note in notes])


@pytest.fixture(scope="module")
def fitted_models():
    return Causality.fit(labelled(0, 150), labelled(1, 40), 0)


def test_all_seven_recover_a_planted_scale(fitted_models):
    test = labelled(2, 100)
    predicted = fitted_models.predict(test.texts)
    assert list(predicted) == ["naive_bayes", "logistic", "svm", "linear", "ridge", "svr", "ensemble"]
    assert all(macro_f1(test.categories, own) > 0.7 for own in predicted.values())
    assert macro_f1(test.categories, predicted[fitted_models.best]) > 0.9
    assert fitted_models.models["svm"].longest > 1


def test_stored_models_predict_alike_in_any_order_of_rows(fitted_models):
    table, rest = fitted_models.stored()
    texts = labelled(3, 50).texts
    shuffled = table.take(np.random.default_rng(0).permutation(len(table)))
    assert Causality.load(shuffled, rest).predict(texts) == fitted_models.predict(texts)
    assert "began" not in repr(rest)


@pytest.mark.parametrize("most_phrases", [1, 3])  # two categories, and three
def test_the_stored_numbers_predict_as_scikit_learn_does(monkeypatch, most_phrases):
    def estimators():
        return {
            "naive_bayes": MultinomialNB(),
            "logistic": LogisticRegression(),
            "svm": LinearSVC(),
            "ridge": Ridge(),
        }

    monkeypatch.setattr(
        causality, "_candidates", lambda seed: {name: [each] for name, each in estimators().items()}
    )
    training, texts = labelled(4, 80, most_phrases), labelled(5, 60).texts
    fitted = Causality.fit(training, labelled(6, 30, most_phrases), 0)
    for name, estimator in estimators().items():
        words = TfidfVectorizer(ngram_range=(1, fitted.models[name].longest), **NGRAM_OPTIONS)
        estimator.fit(
            words.fit_transform(training.texts), training.totals if name == "ridge" else training.categories
        )
        expected = estimator.predict(words.transform(texts))
        expected = (
            [category_of(np.floor(total + 0.5)) for total in expected] if name == "ridge" else list(expected)
        )
        assert fitted.predict(texts)[name] == expected


def test_a_predicted_total_rounds_half_up():
    totals = {"naive_bayes": 0.49, "svm": 0.5, "linear": 4.5, "ridge": 8.49, "svr": 8.5}
    models = {name: Linear(1, np.zeros((1, 1)), np.array([total])) for name, total in totals.items()}
    predicted = Causality(["word"], np.ones(1), [], models, "svm").predict(["word"])
    assert [predicted[name][0] for name in totals] == [
        "doubtful",
        "possible",
        "probable",
        "probable",
        "definite",
    ]


def test_always_answering_possible_scores_what_it_does_on_the_paper_s_cases():
    truth = [
        category for category, count in zip(CATEGORIES, (183, 916, 283, 3), strict=True) for _ in range(count)
    ]
    always = {"majority": ["possible"] * len(truth)}
    row = causality_table(truth, always).iloc[0]
    assert (round(row.macro_f1, 2), round(row.weighted_f1, 2), row.weighted_kappa) == (0.20, 0.53, 0)
    assert class_table(truth, always["majority"], CATEGORIES).support.tolist() == [
        183,
        916,
        283,
        3,
        1385,
        1385,
    ]
    assert confusion_table(truth, always)["possible"].tolist() == [183, 916, 283, 3]


def test_kappa_weighs_a_miss_by_its_distance_on_the_scale():
    truth = ["doubtful", "possible", "definite"]
    # The misses are 1 and 2 bands wide, where chance would give 11/3 in all.
    assert causality_table(truth, {"a": ["doubtful", "doubtful", "possible"]}).weighted_kappa[
        0
    ] == pytest.approx(2 / 11)
