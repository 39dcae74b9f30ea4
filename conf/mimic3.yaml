# MIMIC-III: the folder with NOTEEVENTS, ADMISSIONS, DIAGNOSES_ICD and PATIENTS.
# PROCEDURES_ICD, PRESCRIPTIONS and LABEVENTS are read too, if they are there.
# Point the paths at your export (docs/formats.md), then:
#   noterep check conf/mimic3.yaml
#   noterep run conf/mimic3.yaml
#   noterep evaluate conf/mimic3.yaml --out results
warehouse: ../warehouse
sources:
  notes: {path: ../data/mimic3, format: mimic3}
  events: {path: ../data/mimic3, format: mimic3, snapshot: true}
# Dates are shifted patient by patient, so no one date suits them all: there is a row at each discharge.
# For other times, such as a day after admission, replace `at` by `path`: a file of patient_id and index_time.
cohort: {at: discharge, lookback: 365d, horizon: 182d}
evaluation: {tasks: [mortality]}
feature_sets:
  glove: {kind: glove}
  bow: {kind: bow}
