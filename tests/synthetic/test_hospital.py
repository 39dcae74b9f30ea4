"""What the hospital promises to those who learn from it."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from noterep.ingest import ccs
from noterep.synthetic.concepts import PAPER_CONCEPTS, PAPER_PATIENTS, make_concepts, vocabulary_size
from noterep.synthetic.diseases import DISEASES
from noterep.synthetic.extract import write_extract
from noterep.synthetic.mentions import CONTEXT_SHARES, draw_mentions
from noterep.synthetic.patients import LOOKBACK_DAYS, simulate

TASKS = ["death", "admission", "er_visit", "106", "49", "53", "98", "205", "48"]


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    out = tmp_path_factory.mktemp("hospital")
    write_extract(out, 2000, annotated=True, seed=7)
    mentions = pd.read_parquet(out / "mentions", read_dictionary=["note_id", "patient_id", "concept_id"])
    cohort = pd.read_csv(out / "cohort.csv", index_col="patient_id")
    return SimpleNamespace(
        mentions=mentions,
        affirmed=mentions[~(mentions.negated | mentions.family | mentions.uncertain)],
        notes=mentions.drop_duplicates("note_id").astype({"patient_id": str}),
        events=pd.read_parquet(out / "events"),
        index_time=pd.to_datetime(cohort.index_time, utc=True),
        may_treat=[line.rstrip(",").split(":") for line in (out / "may_treat.txt").read_text().split()],
    )


@pytest.fixture(scope="module")
def ccs_of():
    codes = [(system, getattr(each, system)) for each in DISEASES for system in ("icd9cm", "icd10cm")]
    return {code: str(ccs.category(system, code)) for system, code in codes}


def incidence(rows, concept_ids):
    return sparse.csr_matrix((np.ones(len(rows), np.float32), (rows, concept_ids.cat.codes)))


def test_the_corpus_has_the_papers_shape(hospital):
    notes_of_patient = hospital.notes.patient_id.value_counts()
    assert 22 < notes_of_patient.mean() < 26
    assert notes_of_patient.max() > 10 * notes_of_patient.median()
    assert 68 < len(hospital.mentions) / len(hospital.notes) < 72
    assert incidence(hospital.mentions.note_id.cat.codes, hospital.mentions.concept_id).max() == 1
    negated, family, uncertain = hospital.mentions[["negated", "family", "uncertain"]].mean()
    assert 0.2 > negated > family > uncertain > 0.005


def test_times_are_possible(hospital):
    notes, events = hospital.notes, hospital.events
    death = events[events.kind == "death"].set_index("patient_id").event_time
    assert death.index.is_unique
    assert not (notes.note_time > notes.patient_id.map(death)).any()
    assert not (events.event_time > events.patient_id.map(death)).any()
    assert not (hospital.index_time >= death.reindex(hospital.index_time.index)).any()
    assert hospital.index_time.max() + pd.Timedelta(days=182) <= events.event_time.max()
    assert (notes.available_time >= notes.note_time).all()
    assert 0.01 < (notes.available_time > notes.note_time).mean() < 0.05


def test_codes_cover_many_categories(hospital, ccs_of):
    assert str(ccs.UNMAPPED) not in ccs_of.values()
    assert [each.name for each in DISEASES if ccs_of[each.icd9cm] != ccs_of[each.icd10cm]] == []
    for _, diagnoses in hospital.events.groupby("code_system"):
        assert diagnoses.code.map(ccs_of).nunique() >= 35
    assert set(hospital.events.code_system.dropna()) == {"icd9cm", "icd10cm"}


def test_every_task_can_be_filled_and_is_predicted_by_content_but_not_perfectly(hospital, ccs_of):
    mentions, events = hospital.affirmed, hospital.events
    patients = mentions.patient_id.cat.categories
    index_time = hospital.index_time.reindex(patients).array[mentions.patient_id.cat.codes]
    seen = mentions[
        (mentions.available_time <= index_time) & (mentions.note_time > index_time - pd.Timedelta(days=365))
    ]
    codes, rows = np.unique(seen.patient_id.cat.codes, return_inverse=True)
    content = normalize(incidence(rows, seen.concept_id))
    note_count = seen.note_id.cat.codes.groupby(rows).nunique()

    days_ahead = (events.event_time - events.patient_id.map(hospital.index_time)) / pd.Timedelta(days=1)
    ahead = events[(days_ahead > 0) & (days_ahead <= 182)]
    outcome = ahead.code.map(ccs_of).fillna(ahead.kind)
    for task in TASKS:
        label = patients[codes].isin(ahead.patient_id[outcome == task])
        assert 65 < 0.6 * label.sum() < 400, task  # N = 250 takes 50 positive training patients
        model = LogisticRegression(C=3, solver="liblinear", dual=True, random_state=0)
        score = cross_val_predict(model, content, label, cv=3, method="decision_function")
        assert roc_auc_score(label, note_count) + 0.03 < roc_auc_score(label, score) < 0.97, task


def test_analogies_recover_what_drugs_treat(hospital):
    mentions = hospital.affirmed
    notes = incidence(mentions.note_id.cat.codes, mentions.concept_id)
    _, weights, axes = randomized_svd(normalize(notes, axis=0), 100, n_iter=2, random_state=0)
    vectors = normalize(axes.T * weights)
    drugs, diseases = map(
        mentions.concept_id.cat.categories.get_indexer, zip(*hospital.may_treat, strict=True)
    )
    similarity = (vectors[diseases[0]] - vectors[drugs[0]] + vectors[drugs]) @ vectors.T
    ranks = (similarity > similarity[np.arange(len(drugs)), diseases, None]).sum(axis=1)
    assert (ranks < 40).mean() > 0.8


def test_invented_concepts_of_one_topic_share_notes():
    layout, rng = make_concepts(5000).layout, np.random.default_rng(0)
    mentions = draw_mentions(simulate(50, rng), layout, rng)
    invented = mentions.concept >= layout.first_invented
    note, topic = (
        mentions.note[invented],
        (mentions.concept[invented] - layout.first_invented) % layout.topics,
    )
    assert (topic[1:] == topic[:-1])[note[1:] == note[:-1]].mean() > 10 / layout.topics


def test_the_vocabulary_grows_to_the_papers_and_keeps_its_ids():
    assert vocabulary_size(2000) < vocabulary_size(PAPER_PATIENTS) == vocabulary_size(10**7) == PAPER_CONCEPTS
    small, full = make_concepts(vocabulary_size(1)).lexicon(), make_concepts(PAPER_CONCEPTS).lexicon()
    assert len(full["term"].unique()) == len(full["concept_id"].unique()) == PAPER_CONCEPTS
    assert full[: len(small)].equals(small)


def test_about_100_000_tokens_are_expected_to_pass_the_papers_filter_at_its_size():
    patients, layout, rng = 4000, make_concepts(PAPER_CONCEPTS).layout, np.random.default_rng(0)
    histories = simulate(patients, rng)
    visits, mentions = histories.visits, draw_mentions(histories, layout, rng)
    index_day = histories.index_day[visits.patient]
    seen = (visits.available_day <= index_day) & (visits.day > index_day - LOOKBACK_DAYS)
    seen &= histories.death_day[visits.patient] > index_day
    counts = np.bincount(mentions.concept[seen[mentions.note]], minlength=PAPER_CONCEPTS)

    # A sample's own tail counts are mostly chance; a concept's expectation is its rank's times its topic's.
    bands = (PAPER_CONCEPTS - layout.first_invented) // layout.topics
    tail = slice(layout.first_invented, layout.first_invented + bands * layout.topics)
    table = counts[tail].reshape(bands, layout.topics)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)).ravel() / table.sum()
    shares = np.array(list(CONTEXT_SHARES.values()))[layout.groups[tail]]
    training_notes = expected[:, None] * shares * 0.6 * PAPER_PATIENTS / patients
    assert 90_000 < (rng.poisson(training_notes) >= 50).sum() < 115_000
