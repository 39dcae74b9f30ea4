# The feature set that did best with few labels (docs/evaluation.md), beside the paper's two to compare it with.
# Point the paths at your own extract, then:
#   noterep run conf/recommended.yaml
#   noterep evaluate conf/recommended.yaml --out results
warehouse: ../warehouse
sources:
  notes: {path: ../data/notes.csv.gz}
  events: {path: ../data/events.csv.gz}
cohort: {path: ../data/cohort.csv}
# For tens of thousands of notes, which would give `glove` and `bow` few tokens. With a million, leave it out.
vocabulary: {min_notes: 5}
feature_sets:
  recommended: {kind: lsa, tokens: [concepts, words]}
  glove: {kind: glove}
  bow: {kind: bow}
