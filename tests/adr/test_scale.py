import json
import random
from itertools import product

import pytest

import noterep
from noterep.adr.scale import category_of

# The paper's Table 1: yes, no, do not know.
TABLE = [(1, 0, 0), (2, -1, 0), (1, 0, 0), (2, -1, 0), (-1, 2, 0), (-1, 1, 0), *[(1, 0, 0)] * 4]
ANSWERS = ("yes", "no", "unknown")


def test_every_cell_of_the_scale():
    for number, points in enumerate(TABLE, 1):
        assert tuple(noterep.naranjo_score({number: answer}).total for answer in ANSWERS) == points


def test_the_edges_of_the_bands():
    bands = ["doubtful"] * 5 + ["possible"] * 4 + ["probable"] * 4 + ["definite"] * 5
    assert [category_of(total) for total in range(-4, 14)] == bands
    for answers, total, category in [
        ({}, 0, "doubtful"),
        ({1: "yes"}, 1, "possible"),
        ({2: "yes", 5: "no"}, 4, "possible"),
        ({1: "yes", 2: "yes", 5: "no"}, 5, "probable"),
        ({1: "yes", 2: "yes", 3: "yes", 4: "yes", 5: "no"}, 8, "probable"),
        ({1: "yes", 2: "yes", 3: "yes", 4: "yes", 5: "no", 6: "no"}, 9, "definite"),
    ]:
        score = noterep.naranjo_score(answers)
        assert (score.total, score.category) == (total, category)


@pytest.mark.parametrize("seed", range(10))
def test_the_range_is_that_of_every_way_to_answer_the_unknown_questions(seed):
    rng = random.Random(seed)
    answers = {number: rng.choice(ANSWERS) for number in range(1, 11)}
    choices = [
        points if answers[number] == "unknown" else [points[ANSWERS.index(answers[number])]]
        for number, points in enumerate(TABLE, 1)
    ]
    totals = set(map(sum, product(*choices)))
    score = noterep.naranjo_score(answers)
    assert (score.lowest, score.highest) == (min(totals), max(totals))


def test_silence_is_unknown_and_case_does_not_matter():
    assert noterep.naranjo_score({2: " Yes", 5: None}) == noterep.naranjo_score({2: "yes", 4: "unknown"})


@pytest.mark.parametrize(
    "answers", [{0: "yes"}, {11: "no"}, {"2": "yes"}, {True: "yes"}, {2: "maybe"}, {2: 1}]
)
def test_what_is_not_on_the_scale_is_refused(answers):
    with pytest.raises(noterep.InputError, match="question"):
        noterep.naranjo_score(answers)


def test_published_worksheets(data):
    worksheets = [json.loads(line) for line in (data / "naranjo/worksheets.jsonl").read_text().splitlines()]
    assert len(worksheets) == 5
    for sheet in worksheets:
        answers = {
            number: ANSWERS[cells.index(points)] if points else "unknown"
            for number, (cells, points) in enumerate(zip(TABLE, sheet["points"], strict=True), 1)
        }
        score = noterep.naranjo_score(answers)
        assert score.total == sum(sheet["points"])
        assert sheet["published_total"] in (None, score.total)
        assert sheet["published_category"] in (None, score.category)
