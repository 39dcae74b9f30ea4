"""The learning-curve protocol, spread over Spark's tasks."""

from collections.abc import Iterator

from pyspark.sql import SparkSession
from threadpoolctl import threadpool_limits

from noterep.evaluation.plan import Plan
from noterep.evaluation.protocol import Curve, Scores, Trial, gather, run_trial, trials
from noterep.evaluation.standardized import Matrix

_TASKS_PER_CORE = 2


def learning_curve(spark: SparkSession, plan: Plan, features: Matrix, max_sparse_columns: int) -> Curve:
    """Every subsample draws on all the rows, so the features are broadcast, and the trials are what is divided."""
    context, work = spark.sparkContext, trials(plan)
    tasks = min(len(work), _TASKS_PER_CORE * context.defaultParallelism)
    shipped = context.broadcast((plan, features))

    def run(share: list[Trial]) -> Iterator[tuple[Trial, Scores]]:
        # One thread: Spark fills the cores, and the results then do not depend on their number.
        with threadpool_limits(1):
            yield from ((trial, run_trial(trial, *shipped.value, max_sparse_columns)) for trial in share)

    try:
        return gather(
            context.parallelize([work[task::tasks] for task in range(tasks)], tasks).flatMap(run).collect()
        )
    finally:
        shipped.destroy()
