# Notes in numbered lines from Epic's Clarity: the folder with HNO_NOTE_TEXT, HNO_INFO and NOTE_ENC_INFO.
# Point the paths at your export (docs/formats.md), then:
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
    joiner: ""
    # These differ by site:
    # encoding: windows-1252
    # quoted: false
    # columns: {PAT_ID: PAT_MRN_ID}
    # timezones: {ENTRY_INSTANT_DTTM: UTC, NOTE_FILE_TIME_DTTM: UTC}
    # statuses: [2, 3]
  # patient_id, event_time, kind, code_system, code
  events: {path: ../data/epic/events.csv}
cohort: {index_time: 2024-01-01, lookback: 365d, horizon: 182d}
feature_sets:
  glove: {kind: glove}
  bow: {kind: bow}
