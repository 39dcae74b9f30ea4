"""Starts a Horovod rank in each task of a barrier stage. It is Spark's by nature, and needs a SparkContext."""

from collections.abc import Callable

from py4j.protocol import Py4JJavaError
from pyspark import BarrierTaskContext

from noterep.core.errors import InputError
from noterep.core.permissions import current_umask, using_umask
from noterep.core.threads import available_cores
from noterep.engine.spark import SparkEngine, assigned_gpus
from noterep.nn.launch import run_rank
from noterep.nn.plan import Plan

_ATTEMPTS = 3


def train_on_executors(spark: SparkEngine, plan: Plan, say: Callable[[str], None]) -> None:
    """Runs the ranks to the end, and starts them again from their checkpoint if an executor is lost."""
    _check_slots(spark, plan.ranks)
    plan.take_failure()  # that of an earlier job
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            return _run_ranks(spark, plan)
        except Py4JJavaError as error:
            if failure := plan.take_failure():
                raise failure from None
            if "slots" in (cause := error.java_exception.getMessage()) and "SPARK-24819" in cause:
                raise InputError(
                    f"training.workers is {plan.ranks}, and the cluster runs fewer tasks at once."
                ) from None
            if attempt == _ATTEMPTS:
                raise
            say("A rank was lost. Going on from the last checkpoint.")
    return None


def _check_slots(spark: SparkEngine, ranks: int) -> None:
    """Refuses ranks that can never start. Spark would wait ten minutes for more slots, which only a cluster can get."""
    conf = spark.context.getConf()
    slots = spark.cores // int(conf.get("spark.task.cpus") or 1)
    if conf.get("spark.dynamicAllocation.enabled", "false").lower() == "true":
        raise InputError(
            "Spark cannot start ranks together under dynamic allocation. Set spark.dynamicAllocation.enabled to false."
        )
    if spark.runs_here and ranks > slots:
        raise InputError(f"training.workers is {ranks}, and this Spark can run {slots} at once.")


def _run_ranks(spark: SparkEngine, plan: Plan) -> None:
    shared, runs_here, umask = spark.share(plan), spark.runs_here, current_umask()

    def run(_: object) -> list[None]:
        task, plan = BarrierTaskContext.get(), shared.value
        host = task.getTaskInfos()[task.partitionId()].address.rpartition(":")[0]
        environment = {"CUDA_VISIBLE_DEVICES": assigned_gpus()}
        if runs_here:
            host = "127.0.0.1"
            environment["OMP_NUM_THREADS"] = str(max(1, available_cores() // plan.ranks))
        with using_umask(umask):
            run_rank(plan, task.partitionId(), host, task.allGather, environment)
        return []

    try:
        spark.context.parallelize([], plan.ranks).barrier().mapPartitions(run).collect()
    finally:
        shared.release()
