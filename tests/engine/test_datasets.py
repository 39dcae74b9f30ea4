"""Each operation of the seam, on each engine, beside plain Python."""

import random
import threading
import time
from collections import Counter, defaultdict

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from noterep.core.arrays import slices, with_columns
from noterep.core.hashing import KeyFilter
from noterep.engine import dataset, local
from noterep.engine.choice import engine_on
from tests.naive import day

ROWS = pa.schema({"key": pa.string(), "value": pa.int64()})


@pytest.fixture(params=["local", pytest.param("spark", marks=pytest.mark.spark35)])
def runner(request, monkeypatch):
    monkeypatch.setattr(local, "ROWS_AT_ONCE", 7)
    if request.param == "local":
        yield local.LocalEngine()
        return
    spark = request.getfixturevalue("spark")
    spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", "7")
    with engine_on(spark) as engine:
        yield engine
    spark.conf.unset("spark.sql.execution.arrow.maxRecordsPerBatch")


def random_rows(runner, seed=0):
    rng = random.Random(seed)
    rows = [{"key": f"k{int(rng.expovariate(0.2))}", "value": rng.randrange(100)} for _ in range(200)]
    parts = [pa.Table.from_pylist(rows[start : start + 50], ROWS) for start in range(0, 250, 50)]
    return rows, runner.map_items(parts, lambda part: slices(part, 20), ROWS, tasks=3)


def test_a_kernel_by_key_gets_each_key_once_and_whole(runner):
    rows, parts = random_rows(runner)
    expected = defaultdict(list)
    for row in rows:
        expected[row["key"]].append(row["value"])
    schema = pa.schema({"key": pa.string(), "value_list": pa.list_(pa.int64())})
    found = parts.map_by_key(
        "key",
        lambda some: [some.group_by("key").aggregate([("value", "list")])],
        schema,
        3 * dataset.LEAST_TASK_BYTES,
    )
    assert sorted((row["key"], sorted(row["value_list"])) for row in found.collect().to_pylist()) == sorted(
        (key, sorted(values)) for key, values in expected.items()
    )


def test_a_shuffle_gives_each_number_a_sorted_partition_of_its_own(runner):
    rows, parts = random_rows(runner)
    shuffled = parts.shuffle(lambda some: some["value"].to_numpy() // 20, 6, ["value"])
    found = shuffled.map_partitions(
        lambda tables: [
            pa.table({"values": [[value for each in tables for value in each["value"].to_pylist()]]})
        ],
        pa.schema({"values": pa.list_(pa.int64())}),
    )
    values = sorted(row["value"] for row in rows)
    expected = [[value for value in values if value // 20 == number] for number in range(6)]
    assert [own or [] for own in found.collect()["values"].to_pylist()] == expected


def test_a_union_has_the_columns_of_all_and_kept_rows_are_computed_once(runner, tmp_path):
    rows, parts = random_rows(runner)
    log = tmp_path / "computed"

    def logged(some):
        with log.open("a") as file:
            file.write("x" * len(some))
        return some

    kept = parts.map(logged).keep()
    both = kept.union(runner.from_table(pa.table({"key": ["other"], "flag": [True]})))
    assert both.filter(pc.field("flag")).collect().to_pylist() == [
        {"key": "other", "value": None, "flag": True}
    ]
    assert {row["key"]: row["count"] for row in kept.count_by("key")} == Counter(row["key"] for row in rows)
    assert len(log.read_text()) == len(rows)


def test_results_come_in_order_and_no_items_give_no_rows(runner):
    assert runner.run_each(lambda base, number: {base + number}, 10, range(5), tasks=2) == [
        {n} for n in range(10, 15)
    ]
    assert (
        runner.map_items([], lambda item: [item], ROWS, tasks=2).map(with_columns).collect()
        == ROWS.empty_table()
    )


@pytest.mark.parametrize(("megabytes", "tasks"), [(0, 1), (3, 2), (100, 4), (513, 8), (2000, 16)])
def test_tasks_come_in_whole_waves_unless_each_would_have_little(megabytes, tasks):
    engine = local.LocalEngine()
    engine.cores = 4
    assert engine.partitions_for(megabytes << 20) == tasks


def test_one_task_s_failure_stops_the_others_between_tables():
    engine, is_running, given = local.LocalEngine(), threading.Event(), []

    def tables(item):
        if item == "fails":
            is_running.wait(5)
            raise OSError
        for _ in range(1000):
            is_running.set()
            given.append(time.sleep(0.01))
            yield pa.table({"key": ["a"]})

    with pytest.raises(OSError):
        engine.map_items(["fails", "goes on"], tables, ROWS, tasks=2).collect()
    assert len(given) < 1000


def test_a_local_shuffle_of_one_row_lets_go_of_the_table_that_it_was_cut_from():
    whole = pa.table({"key": ["a"] * 1000, "value": range(1000)}, ROWS)
    last = local.LocalEngine().from_table(whole[-1:])
    moved = last.shuffle(lambda rows: rows["value"].to_numpy() % 2, 2, []).collect()
    assert moved.to_pylist() == [{"key": "a", "value": 999}]
    assert moved.get_total_buffer_size() < 100


def test_a_key_filter_keeps_the_rows_whose_keys_it_has():
    rng = random.Random(0)
    keys = [(rng.choice(["a", "b", "ab", None]), rng.choice([day(1), day(2), None])) for _ in range(60)]
    rows = pa.Table.from_pylist([{"id": name, "time": moment} for name, moment in keys])
    for count in (0, 1, 6):
        kept = KeyFilter(rows[:count])(rows).to_pylist()
        assert [tuple(row.values()) for row in kept] == [key for key in keys if key in keys[:count]]
