# A FHIR R4 bulk export: the folder of NDJSON files, with its deleted files below it.
# Point the paths at your export (docs/fhir.md), then:
#   noterep check conf/fhir.yaml
#   noterep run conf/fhir.yaml
#   noterep evaluate conf/fhir.yaml --out results
warehouse: ../warehouse
timezone: America/New_York
sources:
  notes: {path: ../data/fhir, format: fhir}
  events:
    path: ../data/fhir
    format: fhir
    # Encounter.class. `noterep check` lists the other codes that your server has.
    admissions: [IMP, ACUTE, NONAC]
    er_visits: [EMER]
    observation_stays: false
cohort: {index_time: 2024-01-01, lookback: 365d, horizon: 182d}
feature_sets:
  glove: {kind: glove}
  bow: {kind: bow}
