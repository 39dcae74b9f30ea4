# The OMOP Common Data Model, 5.3 or 5.4.
# Point the paths at your export (docs/formats.md), then:
#   noterep check conf/omop.yaml
#   noterep run conf/omop.yaml
#   noterep evaluate conf/omop.yaml --out results
warehouse: ../warehouse
timezone: America/New_York
sources:
  # NOTE does not say when a note was signed. `lag` is how long that takes at your site.
  # `snapshot` says that each export is complete, so what it lacks was deleted.
  notes: {path: ../data/omop, format: omop, lag: 24h, snapshot: true}
  # Or, in place of notes, what NOTE_NLP found in them:
  # mentions: {path: ../data/omop, format: omop, nlp_system: cTAKES}
  # If your diagnoses are only in SNOMED, put CONCEPT_RELATIONSHIP beside CONCEPT.
  events: {path: ../data/omop, format: omop, snapshot: true}
# To find OMOP's own concepts in the notes: lexicon: {path: ../data/omop, format: omop}
cohort: {index_time: 2024-01-01, lookback: 365d, horizon: 182d}
feature_sets:
  glove: {kind: glove}
  bow: {kind: bow}
