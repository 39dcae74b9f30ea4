from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit
from sklearn.preprocessing import StandardScaler

from noterep.evaluation.logistic import GRID
from noterep.evaluation.plan import Rows, make_plan
from noterep.evaluation.protocol import gather, run_trial, trials
from noterep.evaluation.results import ALL_TASKS, comparisons_table, results_table, verdicts
from noterep.evaluation.settings import Evaluation
from noterep.timeline.labels import Labels

PATIENTS = 3000
RANDOM = np.random.default_rng(0)
OUTCOME = RANDOM.random(PATIENTS) < 0.06
NOISE = RANDOM.standard_normal((PATIENTS, 30)).astype(np.float32)
USEFUL = NOISE + 0.4 * OUTCOME[:, None].astype(np.float32)
TRAIN = np.arange(PATIENTS) < 1500
ROWS = Rows(np.arange(PATIENTS), TRAIN, ~TRAIN)


def plan_for(outcome=OUTCOME, rows=ROWS, seed=0, **settings):
    settings = Evaluation(**{"sizes": [125], "repeats": 7} | settings)
    return make_plan(rows, {"task": Labels(outcome, {})}, settings, seed)


def curve(plan, features, max_columns=15_000):
    return gather((trial, run_trial(trial, plan, features, max_columns)) for trial in trials(plan))


def test_subsamples_hold_a_fifth_cases_one_row_a_patient_and_only_training_rows():
    rows = Rows(np.arange(PATIENTS) // 3, TRAIN, ~TRAIN)
    subsamples = plan_for(rows=rows).tasks["task"].subsamples[125]
    assert len({subsample.rows.tobytes() for subsample in subsamples}) == 7
    for subsample in subsamples:
        assert len(set(rows.patient[subsample.rows])) == 125
        assert TRAIN[subsample.rows].all()
        assert np.bincount(subsample.folds, OUTCOME[subsample.rows]).tolist() == [5] * 5


def test_a_subsample_depends_on_the_seed_but_not_on_other_sizes():
    def first(**settings):
        return plan_for(**settings).tasks["task"].subsamples[125][0].rows.tolist()

    assert first() == first(sizes=[50, 125], repeats=1) != first(seed=1)


def test_what_the_cohort_cannot_fill_is_skipped_with_the_reason():
    plan = plan_for(sizes=[125, 1000])
    assert list(plan.tasks["task"].subsamples) == [125]
    assert [(skip.size, skip.reason.split(";")[0]) for skip in plan.skipped] == [
        (1000, "it needs 200 training patients with the outcome and 800 without")
    ]
    plan = plan_for(OUTCOME & TRAIN)
    assert not plan.tasks
    assert "0 with the outcome" in plan.skipped[0].reason


def test_attrition_counts_each_row_once():
    position = np.arange(PATIENTS)
    rows = Rows(position, TRAIN, position >= 1600, {"No notes": position < 10})
    plan = make_plan(rows, {"task": Labels(OUTCOME, {"Dead": position < 30})}, Evaluation(sizes=[125]), 0)
    steps = plan.attrition["task"]
    assert list(steps.values())[:5] == [3000, -10, -20, -100, 1470]
    assert steps["Test rows"] == 1400
    assert min(subsample.rows.min() for subsample in plan.tasks["task"].subsamples[125]) >= 30


def test_a_size_too_small_for_the_folds_is_refused():
    with pytest.raises(ValueError, match="size of 6"):
        Evaluation(sizes=[6])


def test_matches_the_protocol_written_with_scikit_learn():
    plan = plan_for()
    expected = []
    for subsample in plan.tasks["task"].subsamples[125]:
        scaler = StandardScaler().fit(USEFUL[subsample.rows])
        model = LogisticRegressionCV(
            Cs=GRID,
            cv=PredefinedSplit(subsample.folds),
            scoring="neg_log_loss",
            l1_ratios=(0,),
            use_legacy_attributes=False,
        ).fit(scaler.transform(USEFUL[subsample.rows]), OUTCOME[subsample.rows])
        expected.append(
            roc_auc_score(OUTCOME[~TRAIN], model.decision_function(scaler.transform(USEFUL[~TRAIN])))
        )
    np.testing.assert_allclose(curve(plan, USEFUL)["task", 125].auroc, expected, atol=0.002)


def test_shuffled_labels_give_a_half_even_with_columns_enough_to_memorise_them():
    wide = np.hstack([USEFUL, np.random.default_rng(1).standard_normal((PATIENTS, 200), np.float32)])
    plans = [plan_for(np.random.default_rng(seed).permutation(OUTCOME), repeats=2) for seed in range(20)]
    assert np.mean([curve(plan, wide)["task", 125].auroc for plan in plans]) == pytest.approx(0.5, abs=0.015)


def test_the_order_in_which_trials_finish_changes_nothing():
    plan = plan_for()
    finished = [(trial, run_trial(trial, plan, USEFUL, 100)) for trial in reversed(trials(plan))]
    first, second = (results_table(plan, {"x": found}) for found in (gather(finished), curve(plan, USEFUL)))
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_the_brier_score_is_at_the_natural_prevalence():
    scores = curve(plan_for(), np.zeros((PATIENTS, 1), np.float32))["task", 125]
    assert scores.auroc.tolist() == [0.5] * 7
    assert scores.brier == pytest.approx(np.mean((OUTCOME[TRAIN].mean() - OUTCOME[~TRAIN]) ** 2))


def test_sparse_columns_are_ranked_by_their_frequency_in_the_subsample():
    counts = np.column_stack([np.where(TRAIN, OUTCOME, 100 * OUTCOME), 1 + (NOISE[:, 0] > 0)])
    features, plan = sparse.csr_array(counts, dtype=np.float32), plan_for()
    assert curve(plan, features, max_columns=1)["task", 125].auroc.mean() < 0.6
    assert curve(plan, features, max_columns=2)["task", 125].auroc.mean() == 1


def test_repeating_a_test_patients_rows_does_not_narrow_the_interval():
    again = np.concatenate([np.arange(PATIENTS), *[np.flatnonzero(~TRAIN)] * 3])
    once, often = plan_for(), plan_for(OUTCOME[again], Rows(again, TRAIN[again], ~TRAIN[again]))
    first = results_table(once, {"x": curve(once, USEFUL)})
    second = results_table(often, {"x": curve(often, USEFUL[again])})
    assert second.auroc_low[0] == pytest.approx(first.auroc_low[0])


def test_the_verdict_tells_a_real_gap_from_noise():
    def sentence(plan, **features):
        curves = {name: curve(plan, matrix) for name, matrix in features.items()}
        return verdicts(plan, results_table(plan, curves), comparisons_table(plan, curves))["task"][0]

    text = sentence(plan_for(), glove=USEFUL, twin=USEFUL, note_count=NOISE)
    assert "glove does best" in text
    assert "over twin is within noise" in text
    assert "over the baseline note_count is beyond noise" in text
    assert "not clearly better than chance" in sentence(plan_for(), glove=NOISE, note_count=NOISE)
    few = Rows(ROWS.patient, TRAIN, ~TRAIN & (np.arange(PATIENTS) < 1580))
    assert "no gap can be told" in sentence(plan_for(rows=few), glove=USEFUL, note_count=NOISE)


def test_a_task_counted_twice_does_not_narrow_the_interval_of_the_mean():
    plan = plan_for()
    curves = {"useful": curve(plan, USEFUL), "noise": curve(plan, NOISE)}
    plan.tasks["twin"] = replace(plan.tasks["task"], name="twin")
    for found in curves.values():
        found["twin", 125] = found["task", 125]
    table = comparisons_table(plan, curves).set_index("task")
    np.testing.assert_allclose(table.low[ALL_TASKS], table.low["task"])
