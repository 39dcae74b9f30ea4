# The experiment of Dubois et al., "Learning Effective Representations from Clinical Notes".
# Point the paths at your own extract, then:
#   noterep run conf/paper.yaml
#   noterep evaluate conf/paper.yaml --out results
warehouse: ../warehouse
sources:
  notes: {path: ../data/notes.csv.gz}
  events: {path: ../data/events.csv.gz}
# The journal vectors and the relations are keyed by UMLS CUI, so the lexicon must be too.
lexicon: {path: ../data/MRCONSO.RRF, format: umls}

# The last six months of each record give its labels, and the twelve before give its notes.
cohort: {index_time: record_end, lookback: 365d, horizon: 182d}
vocabulary: {min_notes: 50, max_notes: 10000000}

# The paper's representations. What they have in common is fitted once.
feature_sets:
  bow: {kind: bow}
  # MCEMJ, from https://github.com/clinicalml/embeddings
  mcemj: {kind: imported, path: ../data/DeVine_etal_200.txt.gz}
  glove_300: {kind: glove, dim: 300, x_max: 100}
  glove_500: {kind: glove, dim: 500, x_max: 100}
  glove_300_mcemj: {kind: concat, parts: [glove_300, mcemj]}
  glove_500_mcemj: {kind: concat, parts: [glove_500, mcemj]}
  gru_300: {kind: gru, units: 300}
  gru_600: {kind: gru, units: 600}
  gru_mcemj_200: {kind: gru, units: 200, dim: 200, initial: mcemj}
  gru_mcemj_500: {kind: gru, units: 500, dim: 200, initial: mcemj}
  lda_max: {kind: lda, topics: 300, pooling: [max]}
  lda_mean: {kind: lda, topics: 300, pooling: [mean]}
  lda_max_mean: {kind: lda, topics: 300, pooling: [max, mean]}

evaluation:
  tasks:
    - mortality
    - admission
    - er_visit
    - ccs_106 # cardiac dysrhythmias
    - ccs_49 # diabetes without complication
    - ccs_53 # disorders of lipid metabolism
    - ccs_98 # essential hypertension
    - ccs_205 # back problems
    - ccs_48 # thyroid disorders
  sizes: [125, 250, 500, 1000, 2000, 4000]
  repeats: 20
  # From the folder eval/ of the same repository. UMLS's MRREL.RRF does in place of both.
  relations: [../data/may_treat_cui.txt, ../data/may_prevent_cui.txt]

# The drugs and events of Rawat et al., "Inferring ADR causality by predicting the Naranjo Score from Clinical Notes".
adr:
  drugs: [apixaban, clopidogrel, dabigatran, enoxaparin, rivaroxaban, warfarin]
  events: [bleeding, gastrointestinal bleeding, intracranial bleeding, hematuria, epistaxis, hemoptysis, hematoma]
