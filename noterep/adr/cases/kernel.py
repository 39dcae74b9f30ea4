"""From some patients' pairs and sightings to their cases. Arrow sifts the sightings, and few of them reach Python."""

from collections import defaultdict
from collections.abc import Iterator

import pyarrow as pa

from noterep.adr.cases.assessment import case_row
from noterep.adr.cases.claims import Basis, Claim, Sighting
from noterep.adr.cases.courses import History
from noterep.adr.cases.episodes import episodes
from noterep.adr.cases.links import links
from noterep.adr.knowledge import Knowledge
from noterep.adr.tables import CASE_NOTES, CASES, SIGHTINGS
from noterep.adr.worklist import PAIRS
from noterep.core.arrays import in_microseconds
from noterep.core.hashing import KeyFilter

CASES_WITH_NOTES = CASES.schema.append(pa.field("notes", pa.list_(pa.struct(CASE_NOTES.schema))))


def cases_of(rows: pa.Table, knowledge: Knowledge) -> Iterator[pa.Table]:
    """Makes the cases, as yet without ids, of patients whose pairs and sightings are all among the rows."""
    rows = in_microseconds(rows)
    claims: dict[str, list[Claim]] = defaultdict(list)
    for pair in rows.select(PAIRS.names).filter(rows["drug"].is_valid()).to_pylist():
        claims[pair["patient_id"]].append(Claim.of(pair))
    sightings: dict[str, list[Sighting]] = defaultdict(list)
    seen = rows.select(SIGHTINGS.schema.names).filter(rows["name"].is_valid())
    for row in KeyFilter(_of_interest(seen, claims, knowledge))(seen).to_pylist():
        sightings[row["patient_id"]].append(Sighting.of(row))
    cases = []
    for patient in sorted({*claims, *sightings}):
        history = History(sightings[patient], knowledge)
        own = [_placed(claim, history) for claim in claims[patient]]
        found = episodes([*own, *links(history, knowledge)], knowledge)
        cases += [
            case_row(episode, found[:place], history, knowledge) | {"patient_id": patient}
            for place, episode in enumerate(found)
        ]
    yield pa.Table.from_pylist(cases, CASES_WITH_NOTES)


def _of_interest(sightings: pa.Table, claims: dict[str, list[Claim]], knowledge: Knowledge) -> pa.Table:
    """Lists each patient's drugs and events that are in a claim, or that could be linked."""
    groups = sightings.group_by(["patient_id", "is_drug"], use_threads=False).aggregate(
        [("name", "distinct")]
    )
    names = {(row["patient_id"], row["is_drug"]): row["name_distinct"] for row in groups.to_pylist()}
    patients, wanted = list[str](), list[str]()
    for patient in {patient for patient, _ in names}:
        drugs, events = names.get((patient, True), []), set(names.get((patient, False), []))
        pairs = [(claim.drug, claim.event) for claim in claims.get(patient, ())]
        pairs += [(drug, event) for drug in drugs for event in events & knowledge.watched(drug).keys()]
        if pairs:
            own = knowledge.related_to_any([*drugs, *events], {name for pair in pairs for name in pair})
            patients += [patient] * len(own)
            wanted += own
    return pa.table({"patient_id": pa.array(patients, pa.string()), "name": pa.array(wanted, pa.string())})


def _placed(claim: Claim, history: History) -> Claim:
    """Gives a pair that only a reviewer has answered for the sentence in which its note names the event."""
    if claim.basis != Basis.ANSWERED:
        return claim
    passages = (each.passage for each in history.like(claim.event) if each.passage)
    return claim._replace(
        passage=next((each for each in passages if each.version == claim.passage.version), claim.passage)
    )
