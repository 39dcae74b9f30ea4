"""Codes as tokens, under the rules of time."""

from datetime import timedelta

import pandas as pd
import pytest
import yaml

from noterep.config import load_config
from noterep.core.arrays import with_columns
from noterep.features.corpus import Corpora
from noterep.features.examples import make_examples
from noterep.job import start_job
from noterep.timeline.codes import plain_name, tokens_of_event
from noterep.timeline.join import Join
from noterep.timeline.rows import KEYS
from noterep.timeline.stored import stored_cohort
from noterep.warehouse.reader import Warehouse
from tests.hospital import PATIENTS, Site, assert_current
from tests.models import clinic
from tests.naive import day

CODES = {
    "feature_sets": "{codes: {kind: bow, tokens: [codes]}, all: {kind: lsa, dim: 5, tokens: [concepts, words, codes]}}",
    "vocabulary__min_notes": 1,
    "sources__events__path": "events",
}
FAILURE = {"code/diagnosis/icd10cm/I50.9": 1, "code/ccs/108": 1}
WOMAN = {"code/sex/female": 1}


def event(patient, time, kind, code=None, system=None, **more):
    return {
        "patient_id": patient,
        "event_time": time,
        "kind": kind,
        "code": code,
        "code_system": system,
    } | more


def events_of(patient):
    return [
        event(patient, day(20).replace(year=day(20).year - 70), "birth"),
        event(patient, None, "sex", "F"),
        event(patient, day(5), "diagnosis", "I509", "icd10cm", available_time=day(12)),
        event(patient, day(13), "drug", "warfarin"),
        event(patient, day(13) + timedelta(minutes=1), "drug", "warfarin"),
        event(patient, day(14), "drug", "warfarin"),
        event(patient, day(14), "lab", "K", "local", value=6.1, flag="high", event_id=f"k-{patient}"),
        event(patient, day(14), "lab", "Na", "local", value=140),
        event(patient, day(28), "procedure", "0W9G3ZZ", "icd10pcs"),
    ]


@pytest.fixture
def coded(tmp_path, engine):
    site = Site(tmp_path).create()
    (site.folder / "events").mkdir()
    site.write("events/first.csv", [each for patient in [*PATIENTS, "nobody"] for each in events_of(patient)])
    site.do("run", **CODES)
    return site


def seen(site, patient, number):
    codes = site.store.feature_set("codes")
    (vector,) = codes.at(pd.DataFrame({"patient_id": [patient], "index_time": [day(number)]}))["vector"]
    return {
        token: count for token, count in zip(codes.tokens, vector.toarray().ravel(), strict=True) if count
    }


def night(site, number):
    site.do("refresh", "--as-of", day(number).isoformat(), **CODES)
    assert_current(site.store, "codes", "all")


def test_a_row_sees_the_codes_of_its_lookback_that_were_known_and_its_age_then(coded):
    late = {"code/drug/warfarin": 2, "code/lab/local/K:high": 1}
    assert seen(coded, "nobody", 11) == WOMAN | {"code/age/60-69": 1}
    assert seen(coded, "nobody", 19) == WOMAN | {"code/age/60-69": 1} | FAILURE | late
    assert seen(coded, "nobody", 20) == WOMAN | {"code/age/70-79": 1} | FAILURE | late
    assert seen(coded, "nobody", 25) == WOMAN | {"code/age/70-79": 1} | late
    why = coded.store.feature_set("all").explain(PATIENTS[0], day(15), snippets=True).set_index("token")
    assert why.loc["code/lab/local/K:high", "name"] == "high lab K (local)"
    assert why.loc["code/ccs/108", "note_ids"] == [] and why["contribution"].sum() == pytest.approx(
        1, abs=1e-4
    )


def test_a_refresh_follows_birthdays_corrections_and_their_undoing(coded):
    past = seen(coded, "nobody", 15)
    night(coded, 19)
    night(coded, 20)
    run = Warehouse(str(coded.warehouse)).state.run + 1
    corrected = event("nobody", day(14), "lab", "K", "local", value=4.0, event_id="k-nobody")
    coded.write("events/second.csv", [corrected, event("newcomer", day(16), "drug", "warfarin")])
    night(coded, 21)
    assert "code/lab/local/K:high" not in seen(coded, "nobody", 21) and seen(coded, "nobody", 15) == past
    assert "newcomer" in set(coded.store.feature_set("codes").latest()["patient_id"])
    coded.do("undo", run, **CODES)
    assert "newcomer" not in set(coded.store.feature_set("codes").latest()["patient_id"])
    night(coded, 29)


def test_free_text_needs_several_patients_and_goes_when_they_are_erased(tmp_path, engine):
    site, settings = Site(tmp_path).create(), CODES | {"vocabulary__min_patients": 3}
    events = [event(PATIENTS[0], day(number), "drug", "brought by Zanzibar") for number in range(15)]
    events += [event(patient, day(14), "drug", "fish oil") for patient in PATIENTS[:3]]
    events += [event(patient, day(14), "drug", "folic acid") for patient in PATIENTS]
    (site.folder / "events").mkdir()
    site.write("events/first.csv", [*events, event(PATIENTS[1], day(14), "drug", "warfarin")])
    site.do("run", **settings)
    kept = ["code/drug/folic acid", "code/drug/warfarin"]
    assert site.store.feature_set("codes").tokens == ["code/drug/fish oil", *kept]
    (site.folder / "erase.txt").write_text(PATIENTS[0])
    site.do("erase", "--patients", site.folder / "erase.txt", **settings)
    assert site.store.feature_set("codes").tokens[1:] == kept
    assert not site.files_with("anzibar", "code/drug/fish oil")


def test_a_network_that_learns_diagnoses_is_not_given_them(tmp_path):
    site = Site(tmp_path).create()
    site.write("events.csv", [each for patient in PATIENTS for each in events_of(patient)])
    site.do("run", feature_sets="{bow: {kind: bow}}")
    config = load_config(
        site.folder / "config.yaml", ["feature_sets.glove={kind: gru, tokens: [concepts, codes]}"]
    )
    with start_job(config, "fit") as job:
        rows = stored_cohort(job.warehouse, "default").rows.select(KEYS)
        corpora = Corpora(job, job.warehouse.state.annotator, lambda spec: spec.reads, lambda _: rows)
        tokens = corpora.reading(config.feature_sets["glove"]).vocabulary().tokens
        join = Join(job.warehouse, corpora.annotator, config.lookback, tokens=("concepts", "codes"))
        examples = make_examples(job.engine, join, with_columns(rows, validation=False), tokens, 50).collect()
    given = set(tokens.take(examples["notes"].combine_chunks().flatten().flatten()).to_pylist())
    assert {"fever", "code/drug/warfarin", "code/sex/female"} <= given and not given & set(FAILURE)
    assert any(examples["categories"].to_pylist())


def test_a_site_without_notes_has_scores_whose_reasons_name_codes(tmp_path):
    notes, events = clinic.records()
    events += [
        event(
            note.patient_id,
            note.note_time,
            "diagnosis",
            "A41.9" if "sepsis" in note.text else "I10",
            "icd10cm",
        )
        for note in notes
    ]
    sets = {"codes": {"kind": "lsa", "dim": 3, "tokens": ["words", "codes"]}}
    site = clinic.create(tmp_path, [], events, feature_sets=sets, sources={"events": {"path": "events"}})
    site.do("run")
    site.do("train")
    site.do("refresh", "--as-of", "2204-02-02", expect=2)
    clinic.night(site, 300)
    assert {each["reason"] for each in site.store.model("back").scores(snippets=True)["reasons"][0]} >= {
        "diagnosis A41.9 (Septicemia (except in labor))",
        "diagnosis category: Septicemia (except in labor)",
    }


@pytest.mark.parametrize(
    ("cohort", "days"),
    [("{}", [14, 28]), ("{index_time: 2024-01-20}", [19]), ("{index_time: record_end}", [9, 23])],
)
def test_codes_stand_in_for_notes_in_the_cohort_of_a_site_that_has_none(tmp_path, cohort, days):
    site = Site(tmp_path)
    site.write(
        "events.csv", [*events_of("early")[1:-1], *events_of("late"), event("unseen", None, "sex", "M")]
    )
    settings = {
        "sources": {"events": {"path": "events.csv"}},
        "cohort": yaml.safe_load(cohort) | {"horizon": "5d"},
        "feature_sets": {"codes": {"kind": "bow", "tokens": ["codes"]}},
        "vocabulary": {"min_notes": 1},
        "tracking": {"enabled": False},
    }
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(settings))
    site.do("run")
    rows = site.store.feature_set("codes").features()
    assert rows["patient_id"].tolist() == ["early", "late"] and rows["n_notes"].all()
    assert sorted(set(rows["index_time"].dt.date)) == [day(number).date() for number in days]


@pytest.mark.parametrize(
    ("kind", "system", "spellings", "name"),
    [
        ("drug", None, ["Warfarin", "WARFARIN"], "drug warfarin"),
        ("drug", None, ["Ipratropium/albuterol", "ipratropium / albuterol"], "drug ipratropium / albuterol"),
        ("drug", "rxnorm", ["11289"], "drug 11289 (rxnorm)"),
        ("lab", "http://example.org/labs", ["BUN/Cr"], "low lab BUN / Cr (http://example.org/labs)"),
        ("diagnosis", None, ["I10", "i10"], "diagnosis I10 (Essential hypertension)"),
        ("diagnosis", None, ["401.9", "4019"], "diagnosis 401.9 (Essential hypertension)"),
        ("diagnosis", None, ["feels unwell"], "diagnosis feels unwell"),
    ],
)
def test_a_code_is_one_token_however_it_is_written_and_has_a_plain_name(kind, system, spellings, name):
    (token,) = {tokens_of_event(kind, system, code, "low")[0] for code in spellings}
    assert plain_name(token) == name
