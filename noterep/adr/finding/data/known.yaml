# Well-known reactions of high-alert and commonly implicated drugs. Model-written, and not reviewed by a pharmacist.
# Each name is a term of the lexicon, and stands for everything below it too.
#   specific: events that are worth a look whenever they are new in someone who takes the drug
#   also:     known events that have too many other causes for that
#   days:     how soon after the drug's start the events usually come. Without it, at any time of treatment

serious: >-
  gastrointestinal bleeding, intracranial bleeding, hemoptysis, supratherapeutic inr, hypoglycemia, respiratory depression, anaphylaxis,
  angioedema, stevens-johnson syndrome, toxic epidermal necrolysis, DRESS syndrome, agranulocytosis,
  febrile neutropenia, pancytopenia, aplastic anemia, heparin-induced thrombocytopenia, acute kidney injury,
  liver injury, liver failure, pancreatitis, rhabdomyolysis, torsades de pointes, heart block, hyperkalemia,
  lactic acidosis, diabetic ketoacidosis, serotonin syndrome, neuroleptic malignant syndrome, malignant hyperthermia,
  seizure, clostridioides difficile infection, pneumonitis, pulmonary fibrosis, myocarditis, cardiomyopathy,
  pulmonary embolism, tendon rupture, osteonecrosis, methemoglobinemia

define:
  liver: liver injury, hepatitis, jaundice, elevated liver enzymes, liver failure, cholestasis, hyperbilirubinemia
  skin: stevens-johnson syndrome, toxic epidermal necrolysis, DRESS syndrome, drug eruption
  allergy: anaphylaxis, angioedema, lip swelling, urticaria, allergic reaction
  marrow: neutropenia, febrile neutropenia, leukopenia, thrombocytopenia, pancytopenia, myelosuppression
  stomach: nausea, vomiting, diarrhea, abdominal pain, dyspepsia
  sedation: sedation, somnolence, lethargy, confusion, altered mental status, delirium, dizziness
  low_pressure: hypotension, orthostatic hypotension, dizziness, lightheadedness, syncope
  slow_heart: bradycardia, heart block
  long_qt: qt prolongation, torsades de pointes
  kidney: acute kidney injury, elevated creatinine, nephrotoxicity

reactions:
  # Blood
  - drugs: anticoagulant, antiplatelet, thrombolytic
    specific: bleeding
    also: anemia, bruising, coagulopathy
  - {drugs: warfarin, specific: "supratherapeutic inr, coagulopathy", also: skin necrosis}
  - drugs: heparin, low molecular weight heparin
    specific: heparin-induced thrombocytopenia, thrombocytopenia
    days: 21
  - {drugs: ticlopidine, specific: "neutropenia, agranulocytosis, thrombotic thrombocytopenic purpura", also: $liver, days: 90}
  # Diabetes and hormones
  - {drugs: "insulin, sulfonylurea, repaglinide, nateglinide", specific: hypoglycemia, also: weight gain}
  - {drugs: metformin, specific: lactic acidosis, also: $stomach}
  - {drugs: sglt2 inhibitor, specific: diabetic ketoacidosis, also: "urinary tract infection, candidiasis, yeast infection, dehydration"}
  - {drugs: "glp-1 agonist, dpp-4 inhibitor", specific: pancreatitis, also: $stomach}
  - {drugs: thiazolidinedione, also: "edema, heart failure, weight gain, $liver"}
  - {drugs: corticosteroid, specific: "hyperglycemia, psychosis, cushing syndrome", days: 60}
  - drugs: corticosteroid
    also: >-
      insomnia, weight gain, osteoporosis, osteonecrosis, myopathy, cataract, glaucoma, candidiasis, leukocytosis, acne,
      adrenal insufficiency, agitation, mania
  - {drugs: "methimazole, propylthiouracil, carbimazole", specific: "agranulocytosis, neutropenia, $liver", also: "rash, vasculitis", days: 180}
  - {drugs: levothyroxine, also: "palpitations, tremor, hyperthyroidism"}
  - {drugs: "estrogen, oral contraceptive, tamoxifen, raloxifene", specific: "deep vein thrombosis, pulmonary embolism", also: hot flashes}
  - {drugs: bisphosphonate, specific: "osteonecrosis, esophagitis", also: "hypocalcemia, dyspepsia"}
  # Pain, sedation and anesthesia
  - {drugs: "opioid, benzodiazepine, barbiturate", specific: "respiratory depression, oversedation", also: "$sedation, apnea, hypotension, unresponsive"}
  - {drugs: opioid, also: "constipation, nausea, vomiting, pruritus, urinary retention, ileus, hallucinations"}
  - {drugs: "tramadol, meperidine, bupropion, theophylline, imipenem, cefepime", also: seizure}
  - drugs: nsaid
    specific: gastrointestinal bleeding, peptic ulcer
    also: bleeding, gastritis, $stomach, $kidney, $allergy, interstitial nephritis, edema, hyperkalemia, $liver
  - {drugs: acetaminophen, also: $liver}
  - {drugs: "gabapentin, pregabalin, baclofen, tizanidine, cyclobenzaprine, zolpidem", also: $sedation}
  - {drugs: "succinylcholine, sevoflurane, isoflurane, desflurane, halothane", specific: malignant hyperthermia, days: 2}
  - {drugs: "benzocaine, dapsone, prilocaine", specific: methemoglobinemia, also: hemolytic anemia}
  # Heart and kidney
  - {drugs: ace inhibitor, specific: angioedema, also: cough}
  - drugs: ace inhibitor, angiotensin receptor blocker, spironolactone, eplerenone, amiloride, triamterene
    specific: hyperkalemia
    also: $kidney, $low_pressure
  - {drugs: spironolactone, specific: gynecomastia}
  - {drugs: "beta blocker, diltiazem, verapamil, digoxin, amiodarone, clonidine, donepezil", specific: $slow_heart, also: "$low_pressure, fatigue"}
  - {drugs: beta blocker, also: "bronchospasm, erectile dysfunction"}
  - {drugs: calcium channel blocker, also: "edema, constipation, flushing, headache, $low_pressure"}
  - {drugs: "nitroglycerin, isosorbide, hydralazine, tamsulosin, doxazosin, terazosin, prazosin, sildenafil", also: "headache, $low_pressure"}
  - {drugs: "loop diuretic, thiazide", specific: hypokalemia, also: "$kidney, $low_pressure, dehydration, hypomagnesemia, hyponatremia, gout"}
  - {drugs: "thiazide, ssri, snri, carbamazepine, oxcarbazepine, desmopressin", specific: "hyponatremia, siadh", days: 90}
  - {drugs: digoxin, also: "nausea, vomiting, confusion, arrhythmia"}
  - {drugs: amiodarone, specific: "pneumonitis, pulmonary fibrosis, pulmonary toxicity, hyperthyroidism, thyrotoxicosis, $liver", also: hypothyroidism}
  - drugs: >-
      amiodarone, sotalol, dofetilide, quinidine, procainamide, methadone, antipsychotic, macrolide, fluoroquinolone,
      ondansetron, citalopram, escitalopram, hydroxychloroquine, fluconazole
    specific: $long_qt
  - {drugs: "statin, fibrate, daptomycin", specific: "rhabdomyolysis, myopathy, elevated creatine kinase", also: "myalgia, muscle cramps, myositis, $liver"}
  - {drugs: niacin, also: "flushing, $liver"}
  - {drugs: "hydralazine, procainamide, minocycline", also: "lupus, vasculitis"}
  # Infection
  - {drugs: antibiotic, specific: clostridioides difficile infection, days: 90}
  - {drugs: antibiotic, specific: "$allergy, $skin", also: "rash, pruritus, $stomach, candidiasis, interstitial nephritis", days: 42}
  - {drugs: "vancomycin, aminoglycoside, amphotericin b, colistin, acyclovir, foscarnet, tenofovir, cisplatin", specific: $kidney, days: 30}
  - {drugs: vancomycin, specific: red man syndrome, also: "flushing, thrombocytopenia, neutropenia", days: 21}
  - {drugs: "aminoglycoside, cisplatin", specific: ototoxicity, also: "hearing loss, tinnitus"}
  - {drugs: trimethoprim/sulfamethoxazole, specific: hyperkalemia, also: "$kidney, $marrow, $liver", days: 30}
  - {drugs: fluoroquinolone, specific: "tendon rupture, tendinitis", also: "hypoglycemia, confusion", days: 60}
  - {drugs: "linezolid, ganciclovir, valganciclovir, zidovudine", specific: $marrow, also: anemia}
  - drugs: >-
      isoniazid, rifampin, pyrazinamide, ketoconazole, itraconazole, voriconazole, terbinafine, nitrofurantoin,
      amoxicillin/clavulanate, minocycline, nevirapine, valproic acid, methotrexate, leflunomide, azathioprine,
      methyldopa, disulfiram, dantrolene, flutamide
    specific: $liver
  - {drugs: "isoniazid, metronidazole, linezolid, stavudine", also: neuropathy}
  - {drugs: "nitrofurantoin, methotrexate, bleomycin", specific: "pneumonitis, pulmonary fibrosis"}
  # Nerves and mind
  - drugs: phenytoin, carbamazepine, oxcarbazepine, lamotrigine, phenobarbital, allopurinol, sulfasalazine, nevirapine, abacavir
    specific: $skin, rash
    also: $liver, leukopenia
    days: 60
  - {drugs: anticonvulsant, also: "$sedation, ataxia, diplopia, nystagmus"}
  - {drugs: valproic acid, specific: "hyperammonemia, pancreatitis, thrombocytopenia", also: "tremor, weight gain, alopecia, encephalopathy"}
  - {drugs: levetiracetam, also: "irritability, agitation"}
  - {drugs: topiramate, also: "paresthesia, kidney stones, metabolic acidosis, weight loss, glaucoma"}
  - drugs: antipsychotic, metoclopramide, prochlorperazine, promethazine
    specific: neuroleptic malignant syndrome, dystonia, akathisia, tardive dyskinesia, extrapyramidal symptoms
    also: parkinsonism, sedation, somnolence, hyperprolactinemia, galactorrhea, weight gain, tremor
  - {drugs: clozapine, specific: "agranulocytosis, neutropenia, myocarditis", also: "seizure, constipation"}
  - {drugs: lithium, specific: diabetes insipidus, also: "tremor, hypothyroidism, confusion, ataxia, $kidney"}
  - {drugs: "antidepressant, tramadol, linezolid", specific: serotonin syndrome}
  - {drugs: "ssri, snri", also: "nausea, insomnia, sweating, dry mouth, diarrhea, sexual dysfunction, decreased libido, weight gain"}
  - {drugs: "tricyclic antidepressant, anticholinergic, diphenhydramine", also: "dry mouth, urinary retention, constipation, $sedation"}
  - {drugs: "levodopa, pramipexole, ropinirole, amantadine", also: "dyskinesia, hallucinations, nausea, orthostatic hypotension"}
  - {drugs: "methylphenidate, amphetamine", also: "insomnia, anorexia, weight loss, palpitations"}
  # Cancer and immunity
  - drugs: chemotherapy, methotrexate, azathioprine, mycophenolate
    specific: $marrow, mucositis
    also: nausea, vomiting, diarrhea, anemia, alopecia, fatigue, neuropathy
  - {drugs: "doxorubicin, daunorubicin, epirubicin, trastuzumab", specific: "cardiomyopathy, cardiotoxicity", also: heart failure}
  - {drugs: "cyclophosphamide, ifosfamide", specific: hemorrhagic cystitis, also: hematuria}
  - {drugs: "fluorouracil, capecitabine", specific: hand-foot syndrome}
  - {drugs: "pembrolizumab, nivolumab, ipilimumab, atezolizumab, durvalumab", specific: "colitis, pneumonitis, $liver, hypophysitis, thyroiditis, myocarditis", also: "rash, diarrhea, hypothyroidism"}
  - {drugs: "tacrolimus, cyclosporine", specific: $kidney, also: "tremor, hyperkalemia, hyperglycemia"}
  - {drugs: "infliximab, rituximab, paclitaxel, carboplatin, iron dextran", specific: "infusion reaction, anaphylaxis", days: 2}
  - {drugs: "azathioprine, asparaginase, didanosine", specific: pancreatitis}
  # Others
  - {drugs: contrast agent, specific: "$allergy, acute kidney injury, contrast nephropathy", also: rash, days: 4}
  - {drugs: vaccine, specific: $allergy, also: "fever, rash, syncope", days: 2}
  - {drugs: proton pump inhibitor, also: "hypomagnesemia, interstitial nephritis, clostridioides difficile infection"}
  - {drugs: colchicine, also: "diarrhea, myopathy"}
  - {drugs: albuterol, also: "tachycardia, tremor, palpitations, hypokalemia"}
  - {drugs: potassium chloride, specific: hyperkalemia}
  - {drugs: ferrous sulfate, also: "constipation, nausea"}

# What a drug is given for, meant to do, or held in as a precaution. Nothing but outright blame makes a reaction of these.
treats:
  - {drugs: "analgesic, opioid, nsaid, acetaminophen, local anesthetic", events: "pain, back pain, low back pain, chronic pain, fever, arthralgia"}
  - {drugs: "anticoagulant, antiplatelet, thrombolytic", events: "deep vein thrombosis, pulmonary embolism, thrombosis, atrial fibrillation, atrial flutter, stroke, myocardial infarction, chest pain"}
  - {drugs: antibiotic, events: "infection, pneumonia, cellulitis, sepsis, septic shock, bacteremia, osteomyelitis, leukocytosis, urinary tract infection, abscess, cough, fever, pain, swelling"}
  - {drugs: "anticonvulsant, benzodiazepine", events: "seizure, epilepsy, anxiety"}
  - {drugs: "antipsychotic, antidepressant, lithium", events: "psychosis, depression, depressive symptoms, anxiety, schizophrenia"}
  - {drugs: "antiemetic, antacid, proton pump inhibitor", events: "nausea, vomiting, heartburn"}
  - {drugs: "bronchodilator, corticosteroid", events: "wheezing, asthma, dyspnea, cough, rash, pulmonary fibrosis, thrombocytopenia, pain, back pain, low back pain"}
  - {drugs: nitroglycerin, events: "chest pain, angina"}
  - {drugs: diuretic, events: "edema, heart failure, dyspnea"}
  - {drugs: "beta blocker, calcium channel blocker, amiodarone, digoxin", events: "atrial fibrillation, tachycardia, hypertension, palpitations"}
  - {drugs: "vancomycin, metronidazole, fidaxomicin", events: clostridioides difficile infection}
  - {drugs: "potassium, potassium chloride", events: hypokalemia}
  - {drugs: "metformin, anticoagulant, gabapentin, digoxin", events: "acute kidney injury, chronic kidney disease, renal failure"}
  - {drugs: "antihypertensive, diuretic, ace inhibitor, angiotensin receptor blocker, beta blocker, metformin", events: "sepsis, septic shock"}
  - {drugs: "antihypertensive, diuretic, ace inhibitor, angiotensin receptor blocker", events: hypertension}
  - {drugs: "anticoagulant, antiplatelet", events: falls}
  - {drugs: levothyroxine, events: hypothyroidism}
  - {drugs: insulin, events: hyperglycemia}
  - {drugs: "iron, ferrous sulfate, epoetin alfa", events: anemia}
  - {drugs: filgrastim, events: neutropenia}
  - {drugs: propofol, events: "somnolence, sedation"}

# These treat every infection that they are not known to cause.
anti_infectives: antibiotic, antifungal, antiviral

# Each antidote, the drugs that it reverses, and the event that giving it implies where the text names none.
antidotes:
  - {antidote: naloxone, drugs: opioid, event: toxicity}
  - {antidote: flumazenil, drugs: benzodiazepine, event: toxicity}
  - {antidote: digoxin immune fab, drugs: digoxin, event: toxicity}
  - {antidote: "vitamin k, fresh frozen plasma, prothrombin complex concentrate", drugs: warfarin}
  - {antidote: "idarucizumab, andexanet alfa, prothrombin complex concentrate", drugs: anticoagulant}
  - {antidote: protamine, drugs: "heparin, low molecular weight heparin"}
  - {antidote: "glucagon, dextrose", drugs: "insulin, sulfonylurea"}
  - {antidote: octreotide, drugs: sulfonylurea}
  - {antidote: glucagon, drugs: beta blocker}
  - {antidote: leucovorin, drugs: methotrexate}
  - {antidote: acetylcysteine, drugs: acetaminophen}
  - {antidote: dantrolene, drugs: "antipsychotic, succinylcholine, sevoflurane, isoflurane, desflurane"}
  - {antidote: "benztropine, diphenhydramine", drugs: "antipsychotic, metoclopramide, prochlorperazine"}
  - {antidote: methylene blue, drugs: "benzocaine, dapsone, prilocaine"}
  - {antidote: cyproheptadine, drugs: antidepressant}

# Results that stand for a drug's level (question 7).
levels: {warfarin: supratherapeutic inr, heparin: high partial thromboplastin time}

# Results that confirm an event (question 10).
findings:
  bleeding: anemia
  $liver, hepatotoxicity: elevated liver enzymes, hyperbilirubinemia, high alkaline phosphatase
  $kidney, renal failure, kidney injury, interstitial nephritis, acute tubular necrosis: elevated creatinine, low glomerular filtration rate
  rhabdomyolysis, myopathy, myositis, myalgia: elevated creatine kinase
  pancreatitis: high lipase, high amylase
  heparin-induced thrombocytopenia: thrombocytopenia
  agranulocytosis, febrile neutropenia, neutropenia, leukopenia: neutropenia, leukopenia
  pancytopenia, myelosuppression, aplastic anemia: neutropenia, leukopenia, thrombocytopenia, anemia
  hemolytic anemia, hemolysis: anemia, low haptoglobin
  coagulopathy: supratherapeutic inr, high partial thromboplastin time
  $long_qt: qt prolongation
  $slow_heart: bradycardia
  orthostatic hypotension, shock, anaphylaxis: hypotension
  cardiomyopathy, cardiotoxicity, heart failure, myocarditis: low ejection fraction, high troponin
  respiratory depression, respiratory failure, apnea, oversedation, somnolence: low respiratory rate, low oxygen saturation, high pco2
  hypoxia, hypoxemia, pneumonitis: low oxygen saturation
  lactic acidosis, metabolic acidosis, acidosis, diabetic ketoacidosis: high lactate, high anion gap, low ph, low bicarbonate
  metabolic alkalosis, alkalosis: high bicarbonate, high ph
  hypothyroidism: high thyroid stimulating hormone, low free t4
  hyperthyroidism, thyrotoxicosis: low thyroid stimulating hormone, high free t4
  siadh: hyponatremia
  diabetes insipidus: hypernatremia
  gout, hyperuricemia: high uric acid
  eosinophilia, DRESS syndrome: high eosinophils
  fever, drug fever, malignant hyperthermia: high temperature
  neuroleptic malignant syndrome, serotonin syndrome: high temperature, elevated creatine kinase
  encephalopathy: hyperammonemia

# Disorders that could cause an event by themselves, if the note finds one beside it (question 5).
other_causes:
  bleeding: >-
    peptic ulcer, gastric ulcer, duodenal ulcer, diverticulosis, hemorrhoids, esophageal varices, angiodysplasia, colon cancer,
    bladder cancer, kidney stones, urinary tract infection, aneurysm, trauma
  $kidney: dehydration, hypovolemia, sepsis, septic shock, hydronephrosis
  $liver, pancreatitis: gallstones, choledocholithiasis, alcohol abuse, alcoholism
  delirium, confusion, altered mental status, encephalopathy: urinary tract infection, sepsis, uremia, hypoxia
  hyperkalemia: chronic kidney disease, acute kidney injury
  hypotension, orthostatic hypotension, syncope: dehydration, hypovolemia, sepsis
  thrombocytopenia: sepsis, cirrhosis, splenomegaly
