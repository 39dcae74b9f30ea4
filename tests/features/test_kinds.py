"""The representations other than GloVe, on a corpus held in memory."""

from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from noterep.config import load_config
from noterep.core.arrays import offsets_of
from noterep.core.errors import InputError
from noterep.features.base import Vocabulary
from noterep.features.kinds import read_spec, representation_of
from noterep.features.kinds.lda import MIXING_STEPS, NOTE_PRIOR, note_topics
from noterep.features.settings import RECOMMENDED
from noterep.timeline.histories import Histories

TOPICS, PER_TOPIC = 4, 15
TOKENS = [f"C{number}" for number in range(TOPICS * PER_TOPIC - 1)] + ["C0:negated"]


def make_patients(seed, count):
    """Each note is a list of tokens from one planted topic; a patient has two topics."""
    random = np.random.default_rng(seed)

    def note(topic):
        return [TOKENS[topic * PER_TOPIC + n] for n in random.choice(PER_TOPIC, random.integers(1, 9), False)]

    return [
        [note(topic) for topic in random.choice(random.choice(TOPICS, 2), random.integers(6))]
        for _ in range(count)
    ]


def histories_of(patients, tokens):
    number = {token: position for position, token in enumerate(tokens.to_pylist())}
    known = [[[number[token] for token in note if token in number] for note in notes] for notes in patients]
    known = [[note for note in notes if note] for notes in known]
    notes = [note for notes in known for note in notes]
    return Histories(
        offsets_of([len(note) for note in notes]),
        np.array([token for note in notes for token in note], np.int32),
        offsets_of([len(notes) for notes in known]),
        np.arange(len(notes), dtype=np.int32),
    )


class Corpus:
    seed = 0

    def __init__(self, patients):
        self.patients, self.said, self.steps = patients, [], []
        self.say = self.said.append
        self.all = histories_of(patients, pa.array(TOKENS))

    def reading(self, spec):
        return self

    def vocabulary(self):
        return Vocabulary(
            pa.array(TOKENS),
            np.bincount(self.all.token_ids, minlength=len(TOKENS)),
            len(self.all.token_offsets) - 1,
        )

    def notes(self):
        yield self.all.token_offsets, self.all.token_ids

    def histories(self, tokens):
        return (histories_of(part, tokens) for part in (self.patients[:100], self.patients[100:]))

    def step(self, name, total=None):
        self.steps.append(name)
        return nullcontext(lambda: None)

    def log_curve(self, name, values):
        pass


TRAINING, OTHERS = make_patients(0, 400), make_patients(1, 40)
LDA, LSA = {"kind": "lda", "topics": 6, "sweeps": 60}, {"kind": "lsa", "dim": 8}


def fit(settings, corpus=None):
    """Through its tables, as every command gets it."""
    spec = read_spec(settings)
    kind = representation_of(spec.kind)
    return kind.load(spec, kind.fit(spec, corpus or Corpus(TRAINING)).tables())


def vectors(model, patients):
    found = model.transform(histories_of(patients, model.tokens))
    assert found.dtype == np.float32
    return found.toarray() if sparse.issparse(found) else found


@pytest.fixture
def imported(tmp_path):
    (tmp_path / "journal.txt").write_text("C0 1 2\nC1 3 -4\nC20 5 6\nunused 9 9\n")
    return {"kind": "imported", "path": str(tmp_path / "journal.txt")}


@pytest.mark.parametrize("settings", [{"kind": "bow"}, LDA, LSA, {"kind": "concat", "parts": [LDA, LSA]}])
def test_a_vector_depends_on_neither_its_batch_nor_the_run(settings):
    model = fit(settings)
    alone = np.vstack([vectors(model, [patient]) for patient in OTHERS])
    assert [] in OTHERS
    np.testing.assert_array_equal(vectors(fit(settings), OTHERS), alone)


def test_bow_counts_the_notes_with_each_token():
    expected = [[sum(token in note for note in notes) for token in sorted(TOKENS)] for notes in OTHERS]
    assert vectors(fit({"kind": "bow"}), OTHERS).tolist() == expected


def test_imported_skips_what_the_file_lacks_and_never_gives_a_negation_the_affirmed_vector(imported):
    corpus = Corpus(TRAINING)
    model = fit(imported, corpus)
    assert model.tokens.to_pylist() == ["C0", "C1", "C20"]
    assert "3 of 60 tokens (5.0%)" in corpus.said[0]
    assert vectors(model, [[["C0", "C5"], ["C7"], ["C1", "C0:negated"]]]).tolist() == [[1, -4, 2, -1, 3, 2]]


def test_imported_without_coverage_is_an_error(imported):
    Path(imported["path"]).write_text("4329847 1 2\n")
    with pytest.raises(InputError, match="none of the 60 tokens"):
        fit(imported)


def test_concat_is_its_parts_side_by_side_and_fits_none_twice(imported):
    corpus = Corpus(TRAINING)
    parts = [imported, LDA | {"pooling": ["max"]}, LSA, LDA]
    expected = np.hstack([vectors(fit(part, corpus), OTHERS) for part in parts])
    np.testing.assert_array_equal(vectors(fit({"kind": "concat", "parts": parts}, corpus), OTHERS), expected)
    assert len(corpus.steps) == len(set(corpus.steps))


def test_lda_recovers_planted_topics_and_pools_them():
    model = fit(LDA)
    np.testing.assert_allclose(model.likelihoods.sum(axis=0), 1, rtol=1e-5)
    notes = [TOKENS[topic * PER_TOPIC :][:PER_TOPIC] for topic in range(TOPICS)]
    mixtures = vectors(model, [[note] for note in notes])[:, :6]
    assert (normalize(mixtures) @ normalize(mixtures).T)[~np.eye(TOPICS, dtype=bool)].max() < 0.05
    np.testing.assert_allclose(
        vectors(model, [notes])[0], np.hstack([mixtures.mean(0), mixtures.max(0)]), rtol=1e-5
    )


def test_lda_on_a_sample_that_misses_tokens_still_gives_mixtures():
    found = vectors(
        fit(LDA | {"max_training_notes": 2, "pooling": ["mean"]}), [[[token]] for token in TOKENS]
    )
    np.testing.assert_allclose(found.sum(axis=1), 1, rtol=1e-5)


def test_note_topics_agree_with_plain_em():
    random = np.random.default_rng(0)
    likelihoods = random.dirichlet(np.full(60, 0.3), 37).T.astype(np.float32).copy()
    tokens = random.choice(60, 20, replace=False).astype(np.int32)
    mixture = np.full(37, 1 / 37)
    for _ in range(MIXING_STEPS):
        counts = normalize(likelihoods[tokens] * mixture, "l1").sum(axis=0) + NOTE_PRIOR
        mixture = counts / counts.sum()
    np.testing.assert_allclose(note_topics(np.array([0, 20]), tokens, likelihoods)[0], mixture, atol=1e-5)


@pytest.mark.parametrize("dim", [3, 100])
def test_lsa_is_a_rotation_of_the_stretched_principal_components(dim):
    def counts(patients):
        return vectors(fit({"kind": "bow"}), [notes for notes in patients if notes]).astype(float)

    idf = 1 + np.log((1 + len(counts(TRAINING))) / (1 + (counts(TRAINING) > 0).sum(axis=0)))
    training, others = (normalize(np.log1p(counts(patients)) * idf) for patients in (TRAINING, OTHERS))
    pca = PCA(min(dim, len(TOKENS))).fit(training)
    longest = max(pca.singular_values_[:5][-1], pca.singular_values_[0] / 4)
    expected = others @ pca.components_.T * np.minimum(pca.singular_values_ / longest, 1)
    found = vectors(fit({"kind": "lsa", "dim": dim}), [notes for notes in OTHERS if notes])
    assert found.shape[1] == dim
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=0.01)


def test_lsa_reads_no_more_rows_than_it_is_allowed():
    first = [notes for notes in TRAINING if notes][:150]
    capped, whole = fit(LSA | {"max_training_rows": 150}), fit(LSA, Corpus(first))
    np.testing.assert_array_equal(capped.vectors, whole.vectors)
    with pytest.raises(InputError, match="nothing to learn"):
        fit(LSA, Corpus([[["C0", "C1"]]] * 5))


def test_the_shipped_configs_are_valid_and_parts_may_be_names():
    folder = Path(__file__).parents[2] / "conf"
    paper = load_config(folder / "paper.yaml")
    sets = paper.feature_sets
    assert sets["glove_500_mcemj"].parts == (sets["glove_500"], sets["mcemj"])
    assert sets["glove_500_mcemj"].files == (str(folder.parent / "data" / "DeVine_etal_200.txt.gz"),)
    assert len(paper.evaluation.tasks) == 9
    assert load_config(folder / "recommended.yaml").feature_sets["recommended"] == read_spec(RECOMMENDED)
    for parts, message in [
        ("[glove_300, typo]", "typo is not one"),
        ("[glove_300, bow]", "kind bow cannot be a part"),
        ("[{kind: concat, parts: [{kind: lsa}, {kind: lda}]}, mcemj]", "kind concat cannot be a part"),
    ]:
        with pytest.raises(InputError, match=message):
            load_config(folder / "paper.yaml", [f"feature_sets.both={{kind: concat, parts: {parts}}}"])
