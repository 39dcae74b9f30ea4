# A MEDS data set: the folder that has data and metadata.
# Point the paths at your export (docs/formats.md), then:
#   noterep check conf/meds.yaml
#   noterep run conf/meds.yaml
#   noterep evaluate conf/meds.yaml --out results
warehouse: ../warehouse
timezone: America/New_York
sources:
  # MEDS has no standard codes for notes and visits. Yours are listed in metadata/codes.parquet.
  notes: {path: ../data/meds, format: meds, codes: [NOTE//*]}
  # The visits of meds_etl and MIMIC_IV_MEDS are known. For others, add admissions: [STAY//*] and er_visits: [ER//*].
  events: {path: ../data/meds, format: meds, snapshot: true}
cohort: {index_time: 2024-01-01, lookback: 365d, horizon: 182d}
feature_sets:
  glove: {kind: glove}
  bow: {kind: bow}
