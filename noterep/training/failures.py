"""Why a rank failed. Its peers fail with it and Spark reports the first, so each leaves its cause in a file."""

from noterep.errors import InputError
from noterep.training.plan import Plan


def record_failure(plan: Plan, rank: int, cause: str, *, is_input: bool = False) -> None:
    (plan.folder / "failures").write_json(str(rank), {"cause": cause, "is_input": is_input})


def take_failure(plan: Plan) -> Exception | None:
    """None if no rank is to blame, as when its machine was lost."""
    folder = plan.folder / "failures"
    found = [(rank, failure) for rank in range(plan.ranks) if (failure := folder.read_json(str(rank)))]
    folder.remove()
    if not found:
        return None
    rank, failure = found[0]
    if failure["is_input"]:
        return InputError(failure["cause"])
    return RuntimeError(f"Rank {rank} of {plan.ranks} failed:\n{failure['cause']}")
