"""Training, scoring, evaluation and erasure, with a tiny encoder that starts from random weights."""

import sqlite3

import pandas as pd
import pytest

from noterep.adr.scale import QUESTIONS
from noterep.warehouse.writer import open_writer
from tests.adr.ward import Ward
from tests.nn.bert.tiny import write_tiny_checkpoint

pytestmark = pytest.mark.slow

NAME = "Zebulon"
SENTENCES = {
    (2, "yes"): "It began after {}.",
    (2, "no"): "It preceded {}.",
    (5, "no"): "Nothing else explains it.",
}
PATIENTS = 90


def write_cases(ward):
    """Every other note has a second drug, whose answer to question 2 is the opposite."""
    notes, answers = [], []
    for number in range(PATIENTS):
        drugs = ["warfarin", "apixaban"][:: 1 if number % 4 < 2 else -1][: 1 + number % 2]
        text, said = f"Melena on {' and '.join(drugs)}. He walks.", {}
        for place, drug in enumerate(drugs):
            said[drug] = [
                (2, ("yes", "no")[(number // 4 + place) % 2]),
                (5, "no" if number % 3 else "unknown"),
            ]
            for question, answer in said[drug]:
                sentence = SENTENCES.get((question, answer), "").format(drug)
                sentence = sentence.replace(".", f" {NAME}.") if number == 0 else sentence
                text += "" if sentence in text else f" {sentence}"
                span = (
                    {"start": text.index(sentence), "end": text.index(sentence) + len(sentence)}
                    if sentence
                    else {}
                )
                answers.append(
                    {
                        "note_id": f"note{number}",
                        "drug": drug,
                        "event": "melena",
                        "question": question,
                        "answer": answer,
                    }
                    | span
                )
        notes.append(
            {
                "note_id": f"note{number}",
                "patient_id": f"patient{number}",
                "note_time": "2024-01-05",
                "text": text,
            }
        )
    ward.write("notes/all.csv", notes)
    ward.write("answers/all.csv", [row for row in answers if int(row["note_id"][4:]) < 80])
    return notes, pd.DataFrame(answers)


def write_cohort(ward, first_test_patient):
    splits = ["train"] * 50 + ["validation"] * 10 + ["test"] * 30
    splits[first_test_patient:] = ["test"] * (PATIENTS - first_test_patient)
    rows = [
        {"patient_id": f"patient{n}", "index_time": "2024-02-01", "split": split}
        for n, split in enumerate(splits)
    ]
    ward.write("cohort.csv", rows)


def test_train_score_evaluate_and_erase(engine, tmp_path, capsys):
    settings = {
        "encoder": "bert",
        "paragraph_sentences": 1,
        "learning_rate": 0.005,
        "epochs": 12,
        "batch_size": 16,
        "precision": "float32",  # so that it learns alike on any CPU
    }
    ward = Ward(tmp_path).create(adr=settings, cohort={"path": "cohort.csv"}, tracking={})
    notes, truth = write_cases(ward)
    write_cohort(ward, 60)
    words = [note["text"] for note in notes[1:]] + [question.wording for question in QUESTIONS.values()]
    write_tiny_checkpoint(tmp_path / "bert", [*words, "gastrointestinal bleeding"], hidden_dropout_prob=0.0)
    with (tmp_path / "bert/vocab.txt").open("r+") as vocabulary:
        tokens = vocabulary.read().replace("<\n", "«\n").replace(">\n", "»\n")
        vocabulary.seek(0)
        vocabulary.write(tokens)

    ward.adr("train")
    ward.adr("score")
    rows = ward.worklist()
    unseen = truth[truth.note_id.str[4:].astype(int) >= 80]
    for row in unseen.itertuples():
        listed = rows.loc[row.note_id, row.drug]
        assert listed[[f"q{row.question}", f"q{row.question}_source"]].tolist() == [row.answer, "model"]
        assert row.answer == "unknown" or listed[f"q{row.question}_start"] == row.start
        assert listed.causality_category == listed.category
    assert (rows.q3 == "unknown").all()

    # The model's guesses go out in the sheet, and do not come back as answers.
    answers = ward.store.table("answers")
    _, sheet = ward.export()
    assert (sheet.suggested == "yes").any()
    (tmp_path / "out/worklist.csv").rename(tmp_path / "answers/untouched.csv")
    write_cohort(ward, 45)
    before = ward.delta_tables()
    with open_writer(str(ward.warehouse)):  # as while the nightly job runs
        ward.adr("evaluate", "--out", tmp_path / "results")
    assert ward.delta_tables() == before
    pd.testing.assert_frame_equal(ward.store.table("answers"), answers)
    said = capsys.readouterr().err
    assert "Left out 15 test patients" in said
    relevance = pd.read_csv(tmp_path / "results/relevance.csv", index_col="label")
    causality = pd.read_csv(tmp_path / "results/causality.csv", index_col="model")
    assert relevance.f1["macro"] > 0.95
    stages = pd.read_csv(tmp_path / "results/stages.csv", index_col="question")
    assert stages.answered_by.to_dict() == {2: "second_stage", 5: "second_stage"}
    assert (stages.second_stage > stages.first_stage).all()
    assert len(causality) == 7 + 1 + 7 + 1
    assert (causality.support == 30).all()
    assert causality.macro_f1["sum"] > causality.macro_f1["majority"]
    with sqlite3.connect(ward.warehouse / "mlflow/mlflow.db") as database:
        recorded = dict(database.execute("SELECT key, value FROM metrics"))
        tracked = "".join(database.iterdump())
    assert recorded["relevance.macro.f1"] == pytest.approx(relevance.f1["macro"], abs=1e-5)
    written = "".join(path.read_text() for path in (tmp_path / "results").iterdir())
    assert not any(secret in said + written + tracked for secret in (NAME, "note1", "patient1", "preceded"))

    # Only those whose text the n-grams hold take the causality models with them.
    (ward.warehouse / "_training").mkdir(exist_ok=True)
    (ward.warehouse / "_training/left-by-a-killed-job").write_text(NAME)
    assert any("causality" in path.parts for path in ward.files_with("began after"))
    for patient, is_removed in [("patient70", False), ("patient0", True)]:
        (tmp_path / "erase.txt").write_text(patient)
        ward.do("erase", "--patients", tmp_path / "erase.txt")
        receipt = capsys.readouterr().out
        assert (
            ("Removed the ADR causality models" in receipt) == ("the ADR encoder: 1" in receipt) == is_removed
        )
    assert ward.files_with(NAME, NAME.lower(), "patient0") == []
    assert not any("causality" in path.parts for path in ward.files_with("began after"))
    ward.write("notes/more.csv", [notes[85] | {"note_id": "later"}])
    ward.adr("score")
    rows = ward.worklist()
    assert rows.q2["later"].tolist() == rows.q2["note85"].tolist()
    assert rows.causality_category.isna().all()
    ward.do("status")
    assert "2, 5" in capsys.readouterr().out
