# Notes in numbered lines from Epic's Clarity or an EHI export: the folder with HNO_NOTE_TEXT or HNO_PLAIN_TEXT.
# Point the paths at your export (docs/epic.md), then:
#   noterep check conf/epic.yaml
#   noterep run conf/epic.yaml
#   noterep evaluate conf/epic.yaml --out results
warehouse: ../warehouse
timezone: America/New_York
sources:
  notes:
    path: ../data/epic
    format: epic
    date_order: mdy
    # These differ by site:
    # encoding: windows-1252
    # joiner: ""
    # columns: {PAT_ID: PAT_MRN_ID}
    # timezones: {ENTRY_INSTANT_DTTM: America/New_York}   # for a column that your extract has converted from UTC
    # statuses: [Signed, Addendum]
  # patient_id, event_time, kind, code_system, code
  events: {path: ../data/epic/events.csv}
cohort: {index_time: 2024-01-01, lookback: 365d, horizon: 182d}
feature_sets:
  glove: {kind: glove}
  bow: {kind: bow}
