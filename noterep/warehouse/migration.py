"""Brings the state of an older warehouse to today's format. It is the only code that knows an older one.

Format 1 has the same tables as format 2, and tells in another way what each was built from. So a reader migrates the
state in memory, and the next job that publishes stores it, in its one commit.
"""

from typing import Any

from noterep.core.hashing import fingerprint


def migrated(state: dict[str, Any]) -> dict[str, Any]:
    """Gives a stored state in today's form. Its `format_version` still says what is on the disk."""
    return _from_format_1(state) if state["format_version"] == 1 else state


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Derives each `BuiltFrom`. A cohort from a rule and the worklist get none, and are cheap to build again."""

    def last_written(table: str) -> int:
        return state["tables"].get(table, {}).get("until", 0)

    built: dict[str, dict[str, Any]] = {
        f"annotations/{annotator}": {"runs": {"notes": run}} for annotator, run in state["annotated"].items()
    }
    if files := state["sources"].pop("cohort", None):
        digests = {name: file["digest"] for name, file in files["files"].items()}
        built["cohort"] = {"settings": fingerprint(files["dialect"], digests)}
    if worklist := state["worklist"]:
        built["adr/readings"] = {"runs": {"notes": worklist["run"]}, "settings": worklist["read_by"]}
    notes, cohort = last_written("notes"), last_written("cohort")
    for name, feature_set in state["feature_sets"].items():
        for number, version in feature_set["versions"].items():
            folder = f"feature_sets/{name}/v{number}"
            built[folder] = {"settings": version["definition"]}
            if last_written(f"{folder}/features") >= max(cohort, 1):
                is_current = version["featurized"] == fingerprint(notes, cohort)
                built[f"{folder}/features"] = {
                    "runs": {"notes": notes if is_current else 0, "cohort": cohort}
                }
            if refreshed := version["refreshed"]:
                built[f"{folder}/latest"] = {"runs": {"notes": refreshed["run"]}, "as_of": refreshed["as_of"]}
    return state | {"built_from": built, "labels": state["cohort"]["labels"] if state["cohort"] else []}
