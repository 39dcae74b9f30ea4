# A FHIR bulk export to nightly readmission scores: run, train, and then refresh each night. See docs/models.md.
warehouse: warehouse
sources:
  notes: {path: export, format: fhir}
  events: {path: export, format: fhir}
cohorts:
  stays:
    at: discharge
    test_after: 2023-05-01
    tasks: {back: {events: [admission, er_visit], horizon: 30d}}
feature_sets:
  recommended: {kind: lsa, tokens: [concepts, words]}
models:
  back: {cohort: stays, task: back, features: [recommended]}
