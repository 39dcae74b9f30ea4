# What the finder knows of events, besides the lexicon. Model-written.

# Names that the tables use, with terms that the lexicon lacks or gives another name.
terms:
  akathisia: []
  allergic reaction: ["{allergic,hypersensitivity} {reaction,reactions}"]
  myopathy: [myopathies]
  liver injury: [drug induced liver injury, DILI]
  heparin-induced thrombocytopenia: [HIT, HITT]
  supratherapeutic inr: ["{over,excessive,supratherapeutic} anticoagulation", overanticoagulated]
  elevated liver enzymes: [transaminitis, hypertransaminasemia]
  elevated creatinine: []
  elevated creatine kinase: []
  weight gain: ["{gained,gaining,put on} weight", "{has,have,she,he} gained"]
  neurotoxicity: [ICANS]
  oversedation: [oversedated, over sedation, over sedated]

# Drugs that the lexicon lacks, and substances of the lexicon that are no medicines.
drugs:
  contrast agent: [contrast induced]
  asparaginase: [pegaspargase]
  progestin: [progestins]
  retinoid: [retinoids]
  cisplatin: [cisplatinum]
  sulfonamide: [sulfas, sulpha]
  gold salts: ["gold {therapy,treatment,injections,compounds}", chrysotherapy]
  interferon: [interferons, IFN, peginterferon]
  salicylate: [salicylates]
  immunosuppressant: [immunosuppression]
not_drugs: [oxygen, latex, saline, water, alcohol, ethanol, caffeine, carbon dioxide, intravenous fluid, packed red blood cells,
  tyrosine, alcian blue, hematoxylin, alpha 1 antitrypsin, hemoglobins, aldosterone]

# Results that are events: the name of a high one and the value from which it counts, and the same for a low one.
# The limits are in the units that are usual in the United States, and well outside the reference ranges.
results:
  inr: {high: [supratherapeutic inr, 4]}
  partial thromboplastin time: {high: [high partial thromboplastin time, 100]}
  potassium: {high: [hyperkalemia, 5.6], low: [hypokalemia, 3]}
  sodium: {high: [hypernatremia, 150], low: [hyponatremia, 127]}
  glucose: {high: [hyperglycemia, 300], low: [hypoglycemia, 54]}
  calcium: {high: [hypercalcemia, 11.5], low: [hypocalcemia]}
  magnesium: {low: [hypomagnesemia]}
  creatinine: {high: [elevated creatinine]}
  renal function: {low: [acute kidney injury], abnormal: [acute kidney injury]}
  platelet count: {low: [thrombocytopenia, 99]}
  white blood cell count: {high: [leukocytosis], low: [leukopenia, 2.5]}
  absolute neutrophil count: {low: [neutropenia]}
  hemoglobin: {low: [anemia]}
  hematocrit: {low: [anemia]}
  alanine aminotransferase: {high: [elevated liver enzymes, 150], abnormal: [elevated liver enzymes]}
  aspartate aminotransferase: {high: [elevated liver enzymes, 150], abnormal: [elevated liver enzymes]}
  liver function tests: {high: [elevated liver enzymes], abnormal: [elevated liver enzymes]}
  bilirubin: {high: [hyperbilirubinemia, 3]}
  creatine kinase: {high: [elevated creatine kinase, 1000]}
  ammonia: {high: [hyperammonemia]}
  qtc: {high: [qt prolongation, 500]}
  qt interval: {high: [qt prolongation]}
  heart rate: {high: [tachycardia], low: [bradycardia, 45]}
  blood pressure: {high: [hypertension], low: [hypotension]}
  weight: {high: [weight gain], low: [weight loss]}

# Words of a phrase that make it an event although the lexicon lacks it. A dash stands for any letters.
clinical: >-
  -itis -osis -oses -emia -aemia -penia -pathy -pathies -algia -algias -plasia -trophy -trophies -lysis -rrhea -rrhoea
  -rrhage -rrhages -rrhagia -uria -plegia -paresis -kinesia -kinesias -tonia -esthesia -esthesias -opia -opsia -oma -omas
  -ism -mania -megaly -spasm -spasms -edema -oedema -toxicity -toxic -cardia -pnea -philia -phagia -genicity -constriction -excitability manifestations deterioration toxicities -mastia -ptosis -iasis -ergy -asia -ataxia -derma -dermia -clonus -pigmentation
  syndrome syndromes disorder disorders disease injury damage failure dysfunction impairment insufficiency deficiency
  deficit deficits defect defects disturbance disturbances abnormality abnormalities lesion lesions eruption eruptions
  reaction reactions hypersensitivity loss gain problems difficulty trouble upset changes deposits ulcer ulcers
  ulceration ulcerations necrosis inflammation infection infections block arrest death deaths prolongation suppression
  depression retention obstruction occlusion perforation rupture discoloration irritation swelling attack attacks crisis
  retardation effect detachment staining hyperactivity interaction collapse degeneration events complications symptoms effects abnormalities nodules thrombi
  palsy paralysis movements behavior behaviour dreams nightmares infiltrates effusion malformation malformations toxicity
not_clinical: diagnosis diagnoses prognosis mechanism metabolism organism analysis dialysis hemodialysis urinalysis anesthesia anastomosis stoma

# Names that say too little, unless a drug is blamed outright.
empty: [disorder, disorders, events, evolution, complication, complications, symptom, symptoms, changes, problem, problems, effect, effects, disease, syndrome, infectious disease, wound, foreign bodies,
  rare diseases, illness, viral illness, failure, staining, block, adhesion, opacity, metastasis, metastases, liver metastases]

# Words of an event's name that make it something that only the patient feels.
symptoms: >-
  pain ache headache myalgia arthralgia cough nausea vomiting dyspepsia dizziness fatigue insomnia pruritus anxiety cramps
  feeling drowsiness intolerance adverse

# Words of an event's name that make it typical of reactions to drugs.
typical: >-
  toxicity ototoxicity cardiotoxicity neurotoxicity nephrotoxicity reaction reactions allergy eruption eruptions dermatitis
  vasculitis encephalopathy leukoencephalopathy neuropathy retinopathy nephritis nephrotic eosinophilia hemolytic
  necrosis hyperpigmentation pigmentation teratogenicity stomatitis interaction lichenoid bullae dyskinesias myoclonus

# Words of an event's name that make it far more often a reason for a drug than a reaction to one.
seldom: >-
  cancer carcinoma adenocarcinoma neoplasm neoplasms tumor tumors leukemia lymphoma myeloma melanoma sarcoma metastasis metastases
  malignancy mass polycythemia diabetes hypertension hyperlipidemia hypercholesterolemia dyslipidemia coronary fibrillation arthritis
  osteoarthritis asthma obstructive epilepsy schizophrenia bipolar hiv aids tuberculosis psoriasis crohn reflux dementia
  alzheimer parkinson sclerosis obesity fracture hernia stenosis trauma wound pregnancy chronic cellulitis
  abscess sinusitis bronchitis otitis pneumonia sepsis bacteremia migraine transplant abuse dependence

# What to call an event that is only a word of harm with one of these stems. Any other is an "adverse reaction".
vague:
  toxicity: [toxic, poison]
  drug overdose: [overdos]
  intolerance: [tolera]
