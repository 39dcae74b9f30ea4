import random
from collections import Counter

import pyarrow as pa
import pytest

from noterep.ingest.canonical import EVENT_ROWS
from noterep.ingest.events import resolve_events
from tests.naive import day

NAMES = ("patient_id", "event_time", "kind", "code")


@pytest.mark.parametrize("snapshot", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_each_event_is_stored_once_and_a_snapshot_retracts_what_it_lacks(seed, snapshot):
    rng = random.Random(seed)

    def event():
        return tuple(map(rng.choice, ("ab", [None, day(1), day(2)], ["death", "diagnosis"], [None, "I10"])))

    stored, delivered = {event() for _ in range(10)}, [event() for _ in range(20)]
    expected = Counter((each, "retraction") for each in stored - set(delivered) if snapshot)
    for place, each in enumerate(delivered):
        expected[
            each, "unchanged" if each in stored else "duplicate" if each in delivered[:place] else "stored"
        ] += 1

    rows = [dict(zip(NAMES, each, strict=True), outcome="held") for each in stored]
    rows += [dict(zip(NAMES, each, strict=True), rows=1) for each in delivered]
    rng.shuffle(rows)
    found = resolve_events(pa.Table.from_pylist(rows, EVENT_ROWS), snapshot=snapshot).to_pylist()
    assert Counter((tuple(map(row.get, NAMES)), row["outcome"]) for row in found) == expected
    once = [
        tuple(map(row.get, NAMES)) for row in found if row["outcome"] != "retraction" and not row["is_repeat"]
    ]
    assert Counter(once) == Counter(set(delivered))
