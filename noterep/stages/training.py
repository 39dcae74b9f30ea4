"""Spark's part in training: it writes the examples' files, and starts a rank in each task of a barrier stage."""

from collections.abc import Iterator
from dataclasses import asdict

import pyarrow as pa
from pyspark import BarrierTaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from noterep.arrays import whole_groups
from noterep.errors import InputError
from noterep.hadoop import is_local
from noterep.stages.arrow import Batches, assigned_gpus, map_tables, to_arrow
from noterep.threads import available_cores
from noterep.training.folder import Folder
from noterep.training.launch import run_rank
from noterep.training.plan import Plan
from noterep.training.shards import BLOCKS, Block, write_blocks


def write_examples(examples: DataFrame, folder: Folder, blocks: int) -> list[Block]:
    def write(batches: Batches) -> Iterator[pa.Table]:
        for rows in whole_groups(batches, "_block"):
            written = write_blocks(folder, rows.drop_columns("_block"), blocks)
            yield pa.Table.from_pylist([asdict(block) for block in written], BLOCKS)

    numbered = examples.withColumn("_block", F.pmod("example", F.lit(blocks)))
    together = numbered.repartition(blocks, "_block").sortWithinPartitions("_block")
    return [Block(**row) for row in to_arrow(map_tables(together, write, BLOCKS)).to_pylist()]


def check_slots(spark: SparkSession, ranks: int) -> None:
    """Spark would wait ten minutes for more slots, which only a cluster can get."""
    context = spark.sparkContext
    slots = context.defaultParallelism // int(context.getConf().get("spark.task.cpus") or 1)
    if context.getConf().get("spark.dynamicAllocation.enabled", "false").lower() == "true":
        raise InputError(
            "Spark cannot start ranks together under dynamic allocation. Set spark.dynamicAllocation.enabled to false."
        )
    if is_local(context) and ranks > slots:
        raise InputError(f"training.workers is {ranks}, and this Spark can run {slots} at once.")


def run_ranks(spark: SparkSession, plan: Plan) -> None:
    shipped, in_local_mode = spark.sparkContext.broadcast(plan), is_local(spark.sparkContext)

    def run(_: object) -> list[None]:
        task, plan = BarrierTaskContext.get(), shipped.value
        host = task.getTaskInfos()[task.partitionId()].address.rpartition(":")[0]
        environment = {"CUDA_VISIBLE_DEVICES": assigned_gpus()}
        if in_local_mode:
            host = "127.0.0.1"
            environment["OMP_NUM_THREADS"] = str(max(1, available_cores() // plan.ranks))
        run_rank(plan, task.partitionId(), host, task.allGather, environment)
        return []

    try:
        spark.sparkContext.parallelize([], plan.ranks).barrier().mapPartitions(run).collect()
    finally:
        shipped.destroy()
