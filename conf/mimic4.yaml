# MIMIC-IV and MIMIC-IV-Note: a folder that has both modules, hosp and note, somewhere below it.
# Point the paths at your export (docs/formats.md), then:
#   noterep check conf/mimic4.yaml
#   noterep run conf/mimic4.yaml
#   noterep evaluate conf/mimic4.yaml --out results
warehouse: ../warehouse
sources:
  notes: {path: ../data/mimic4, format: mimic4}
  events: {path: ../data/mimic4, format: mimic4, snapshot: true}
# Dates are shifted patient by patient, so no one date suits them all: there is a row at each discharge.
# For other times, such as a day after admission, replace `at` by `path`: a file of patient_id and index_time.
# Deaths are known for one year after the last discharge, so keep the horizon within that.
cohort: {at: discharge, lookback: 365d, horizon: 182d}
evaluation: {tasks: [mortality]}
feature_sets:
  glove: {kind: glove}
  bow: {kind: bow}
