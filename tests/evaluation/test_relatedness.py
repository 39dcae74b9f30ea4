import numpy as np
import pytest

from noterep.core.errors import InputError
from noterep.evaluation.relatedness import NEIGHBOURS, relatedness
from noterep.evaluation.relations import read_relations


def space(seed, noise, size=1500):
    """Tokens 100 to 159 are drugs for tokens 0 to 19, one fixed step away from them."""
    random = np.random.default_rng(seed)
    vectors = random.standard_normal((size, 16))
    treated = random.integers(20, size=60)
    vectors[100:160] = (
        vectors[treated] + random.standard_normal(16) + noise * random.standard_normal((60, 16))
    )
    pairs = {(100 + drug, disease) for drug, disease in enumerate(treated)} | {(100, 19), (101, 18)}
    return [str(token) for token in range(size)], vectors, pairs


def as_text(pairs):
    return {(str(drug), str(disease)) for drug, disease in pairs}


@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_sorting_each_querys_neighbours(seed):
    tokens, vectors, pairs = space(seed, noise=2)
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    by_seed = []
    for d1, m1 in pairs:
        hits = []
        for m2 in {disease for drug, disease in pairs if drug != d1} - {m1}:
            nearest = np.argsort(-unit @ (unit[d1] - unit[m1] + unit[m2]))[: NEIGHBOURS + 3]
            neighbours = [token for token in nearest if token not in (d1, m1, m2)][:NEIGHBOURS]
            hits.append(any((token, m2) in pairs for token in neighbours))
        by_seed.append(np.mean(hits))
    result = relatedness(tokens, vectors, as_text(pairs) | {("absent", "0")}, "pairs.txt")
    assert result.score == pytest.approx(np.mean(by_seed), abs=1e-3)
    assert (result.pairs_covered, result.pairs) == (len(pairs), len(pairs) + 1)


def test_planted_pairs_are_found_and_random_vectors_score_at_chance():
    tokens, vectors, pairs = space(0, noise=0.1)
    assert relatedness(tokens, vectors, as_text(pairs), "").score > 0.95
    noise = [np.random.default_rng(seed).standard_normal(vectors.shape) for seed in range(30)]
    results = [relatedness(tokens, each, as_text(pairs), "") for each in noise]
    assert np.mean([result.score for result in results]) == pytest.approx(results[0].chance, abs=0.015)
    assert relatedness(tokens, np.ones_like(vectors), as_text(pairs), "").score == 0


def test_no_overlap_is_an_error():
    with pytest.raises(InputError, match=r"pairs\.txt: only 0 of 1 pairs"):
        relatedness(["a", "b"], np.eye(2), {("C1", "C2")}, "pairs.txt")


def test_reads_lists_of_pairs(tmp_path):
    path = tmp_path / "may_treat.txt"
    path.write_bytes(b"\xef\xbb\xbfC1:C2,C3,\r\n\r\nC4 : C2\r\nMESH:D1:MESH:D2, MESH:D3,")
    pairs = {("C1", "C2"), ("C1", "C3"), ("C4", "C2"), ("MESH:D1", "MESH:D2"), ("MESH:D1", "MESH:D3")}
    assert read_relations(str(path)) == {"may_treat": pairs}
    path.write_text("C1:C2,\nC1,C2\n")
    with pytest.raises(InputError, match="line 2"):
        read_relations(str(path))


def test_reads_mrrel_with_the_drug_second(tmp_path):
    def row(first, label, second, suppress="N"):
        return f"{first}|A1|AUI|RO|{second}|A2|AUI|{label}|R1||MED-RT|MED-RT|||{suppress}||\n"

    path = tmp_path / "MRREL.RRF"
    path.write_text(
        row("gout", "may_treat", "colchicine")
        + row("colchicine", "may_be_treated_by", "gout")
        + row("aspirin", "may_be_prevented_by", "stroke")
        + row("gout", "may_treat", "leeches", "O")
        + row("gout", "may_diagnose", "urate")
    )
    expected = {"may_treat": {("colchicine", "gout")}, "may_prevent": {("aspirin", "stroke")}}
    assert read_relations(str(path)) == expected
    (tmp_path / "MRSTY.RRF").write_text("colchicine|T121|A1.4.1.1.1|Pharmacologic Substance|AT1||\n")
    assert read_relations(str(path)) == expected
    path.write_text(row("colchicine", "may_treat", "gout"))
    with pytest.raises(InputError, match="drug first"):
        read_relations(str(path))


def test_reads_the_published_pairs(data):
    (pairs,) = read_relations(str(data / "relations" / "may_treat_cui.txt")).values()
    assert len(pairs) > 4000
    assert all(len(drug) == len(disease) == 8 for drug, disease in pairs)
