# The sentences of the discharge summaries. [a|b] is a choice, and {drug}, {event}, {n} and the like are filled in.
# Test patients' evidence uses only the `held_out` sentences, and nobody else's does.

evidence:
  2:
    "yes":
      seen:
        - "The {event} [began|started|developed] {n} [days|weeks] after [starting|beginning] {drug}."
        - "{Drug} was [started|begun] {n} weeks before the {event} [appeared|began|developed]."
        - "[Soon|Shortly|Two weeks] after {drug} was [started|prescribed], {he} [developed|noticed] {event}."
        - "{He} had been taking {drug} for {n} [weeks|months] when the {event} [began|appeared]."
        - "Onset of {event} followed the first doses of {drug}."
      held_out:
        - "Within {n} days of starting {drug} {he} developed {event}."
        - "The {event} first appeared about a month after {drug} was begun."
        - "After {n} weeks of taking {drug}, {event} began."
    "no":
      seen:
        - "The {event} [was present|had begun] [well|long] before {drug} was ever [started|given]."
        - "{Drug} was only [started|added] later, when {he} already had {event}."
        - "The {event} [predates|preceded] [any|all] treatment with {drug}."
        - "{He} already had {event} for {n} months prior to [the first|any] dose of {drug}."
      held_out:
        - "The {event} was already present prior to any use of {drug}."
        - "{Drug} came only later, as the {event} preceded it by {n} weeks."
  3:
    "yes":
      seen:
        - "The {event} [stopped|improved|settled] once {drug} was [held|discontinued|withdrawn]."
        - "{Drug} was [held|stopped|reversed], and the {event} [resolved|subsided|improved] [quickly|by day {n}]."
        - "With {drug} [on hold|withheld], the {event} [cleared|settled] over {n} days."
        - "[Stopping|Holding|Reversing] {drug} brought [prompt|full] [relief|control] of the {event}."
        - "After {drug} was [discontinued|held] {he} [recovered|improved] [quickly|steadily]."
      held_out:
        - "Once we withheld {drug}, the {event} quickly resolved."
        - "The {event} subsided within {n} days of holding {drug}."
        - "We discontinued {drug} and the {event} soon improved."
    "no":
      seen:
        - "The {event} [persisted|continued] [despite|in spite of] [holding|stopping] {drug}."
        - "{Drug} was [held|discontinued], but the {event} [did not improve|persisted|continued unchanged]."
        - "[Stopping|Holding|Withdrawing] {drug} made no difference to the {event}."
        - "There was no [improvement|change] even with {drug} [on hold|withheld] for {n} days."
      held_out:
        - "Despite {n} days with {drug} withheld, the {event} continued."
        - "We stopped {drug} but saw no improvement in the {event}."
  4:
    "yes":
      seen:
        - "The {event} [recurred|returned|came back] when {drug} was [restarted|resumed]."
        - "{Drug} was [resumed|reintroduced] on day {n}, and the {event} [promptly returned|recurred]."
        - "[Rechallenge with|Restarting|Resuming] {drug} [brought back|again caused] the {event}."
      held_out:
        - "When we resumed {drug}, the {event} came back again."
        - "The {event} recurred {n} hours into a rechallenge with {drug}."
    "no":
      seen:
        - "{Drug} was [restarted|resumed|reintroduced] [without|with no] [recurrence|incident|trouble]."
        - "{He} tolerated [restarting|resuming|a rechallenge with] {drug} [well|uneventfully]."
        - "The {event} did not [recur|return] after {drug} was [restarted|resumed]."
      held_out:
        - "We restarted {drug} on day {n} and {he} tolerated it without recurrence."
        - "A rechallenge with {drug} went well, with no return of the {event}."
  5:
    "yes":
      seen:
        - "{Cause} [could also explain|may account for|is another likely cause of] the {event}."
        - "The {event} [may instead be due to|was attributed in part to] {cause}."
        - "{He} also has {cause}, [an alternative|a competing] [explanation|cause]."
      held_out:
        - "Another explanation for the {event} may be {cause}."
        - "{Cause} is also a likely alternative cause."
    "no":
      seen:
        - "No [other|alternative] [cause|source|explanation] for the {event} was [found|identified]."
        - "[Other|Alternative] [causes|sources] were [looked for and excluded|ruled out]."
        - "A [full|thorough] [workup|search] found nothing else to [explain|account for] the {event}."
      held_out:
        - "The workup excluded other explanations for the {event}."
        - "We identified no other source despite a thorough search."
  7:
    "yes":
      seen:
        - "The {drug} [level|assay] was [supratherapeutic|markedly elevated|in the toxic range] [on arrival|at admission]."
        - "[Labs|Blood tests] showed a [toxic|very high|supratherapeutic] [level|concentration] of {drug}."
        - "{Drug} [levels|concentrations] were [far above|{n} times] the [upper limit|target]."
      held_out:
        - "On arrival the concentration of {drug} was very high, in the toxic range."
        - "An assay for {drug} came out markedly above the upper limit."
    "no":
      seen:
        - "The {drug} [level|assay] was [therapeutic|normal|low] [on arrival|at admission]."
        - "[Labs|Blood tests] showed a [normal|low|therapeutic] [level|concentration] of {drug}."
        - "{Drug} [levels|concentrations] [were|stayed] within the [usual|normal|target] range."
      held_out:
        - "On arrival the concentration of {drug} was within normal limits."
        - "An assay for {drug} came out low, in the usual range."
  8:
    "yes":
      seen:
        - "The {event} [worsened|grew heavier] when the dose of {drug} was [raised|increased|doubled]."
        - "[Lowering|Halving|Reducing] the {drug} dose [lessened|eased] the {event}."
        - "A [higher|larger] dose of {drug} made the {event} [worse|heavier]."
      held_out:
        - "Doubling the {drug} dose worsened the {event}."
        - "The {event} eased on a reduced dose of {drug}."
  9:
    "yes":
      seen:
        - "{He} had a similar episode [on|while taking] {drug} [{n} years ago|in {year}]."
        - "[In {year}|Years ago], a [previous|past] course of {drug} caused the same [problem|reaction]."
        - "{He} has a history of {event} during [earlier|previous] use of {drug}."
      held_out:
        - "The same problem occurred with {drug} {n} years ago."
        - "Past use of {drug} in {year} led to a similar episode."
  10:
    "yes":
      seen:
        - "{Test} [confirmed|demonstrated|documented] the {event}."
        - "The {event} was [confirmed|verified|seen] on {test}."
        - "Hemoglobin [fell|dropped] by {n} points, [confirming|documenting] the loss."
      held_out:
        - "Findings on {test} verified the {event}."
        - "Confirmation of the {event} came from {test}, and hemoglobin dropped."

openings:
  - "{He} is {age} years old and presented with {event}."
  - "Admitted from [home|clinic|a nursing facility] with {event}."
  - "Chief complaint: {event}."
medications:
  - "Home medications: {list}."
  - "{He} takes {list}."
  - "Medication list: {list}."
# Besides these, each summary has evidence sentences about another drug and another symptom.
fillers:
  - "Past history includes {disease} and {disease}."
  - "{His} [mother|father|sister] had {event} after starting warfarin."
  - "{His} [brother|aunt] had {disease}."
  - "{He} denies [fever|chest pain|cough|falls] or [chills|syncope|headache]."
  - "{He} lives [alone|with family|in assisted living] and [does not smoke|walks with a cane]."
  - "Blood pressure was 1{n}0/70 and pulse 8{n}."
  - "The [lungs were clear|abdomen was soft|exam was otherwise unremarkable]."
  - "Sodium was 13{n} and creatinine 1.{n}."
  - "{He} received [fluids|oxygen|a transfusion] on day {n}."
  - "[Cardiology|Pharmacy|Physical therapy] was consulted."
  - "Diet was advanced on day {n}."
  - "Hold {drug} and call us if the {event} comes back."
  - "We discussed the risks and benefits of {drug}."
  - "{Drug} was prescribed by {his} [cardiologist|primary physician]."
  - "Follow up in clinic in {n} weeks."
  - "{He} was discharged [home|to rehabilitation] in stable condition."

words:
  cause: [heavy aspirin use, liver disease, a recent fall, a low platelet count, a tumor, recent surgery]
  test: [imaging, a scan, direct examination, laboratory testing]
  disease: [diabetes, hypertension, gout, asthma, atrial fibrillation, arthritis]
other_drugs: [metformin, lisinopril, atorvastatin, amlodipine, omeprazole, sertraline, furosemide, gabapentin]
other_events: [nausea, rash, dizziness, itching, diarrhea, insomnia]
events: [melena, hematemesis, GI bleeding, rectal bleeding, hematuria, epistaxis, hemoptysis]
