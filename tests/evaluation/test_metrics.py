import numpy as np
import pytest
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

from noterep.evaluation import metrics


@pytest.mark.parametrize(("seed", "decimals"), [(0, 9), (1, 1), (2, 0), (3, -2)])
def test_scores_equal_scikit_learn_with_and_without_ties(seed, decimals):
    random = np.random.default_rng(seed)
    outcome = random.random(300) < 0.15
    scores = (random.standard_normal(300) + outcome).round(decimals)
    ranking = metrics.rank(scores, outcome)
    assert ranking.auroc == pytest.approx(roc_auc_score(outcome, scores))
    assert ranking.auprc == pytest.approx(average_precision_score(outcome, scores))
    assert metrics.brier(scores, outcome) == pytest.approx(
        brier_score_loss(outcome, 1 / (1 + np.exp(-scores)))
    )

    wins = (np.sign(scores[outcome][:, None] - scores[~outcome]) + 1) / 2 - ranking.auroc
    np.testing.assert_allclose(ranking.influence[outcome], wins.mean(axis=1) / outcome.sum(), atol=1e-12)
    np.testing.assert_allclose(ranking.influence[~outcome], wins.mean(axis=0) / (~outcome).sum(), atol=1e-12)


def test_the_paired_interval_covers_a_true_gap_of_zero_19_times_in_20():
    random = np.random.default_rng(0)
    outcome = np.arange(400) < 60
    covered = []
    for _ in range(1000):
        shared = random.standard_normal(400) + outcome
        first, second = (metrics.rank(shared + 0.5 * random.standard_normal(400), outcome) for _ in range(2))
        gap = np.array([first.auroc - second.auroc])
        covered.append(abs(gap[0]) < metrics.margin(gap, first.influence - second.influence, 60))
    assert 0.93 < np.mean(covered) < 0.97
