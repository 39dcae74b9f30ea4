# The sections of a note, by name, with the headers that open each. The patterns are those of cues.yaml.
# `sets` names the flag that a section gives its mentions. One with `parts` goes on over labels such as "Lungs:".

family_history:
  headers: [$family_history, "{pertinent,significant,relevant,past} $family_history", family, family illnesses]
past_medical_history:
  sets: historical
  headers:
    - "{,past,prior,previous,pertinent,significant,relevant,pertinent past,significant past,other} {medical,health,medical/surgical,medical and surgical,medical & surgical,medical / surgical} {history,hx}"
    - "{past,prior,previous} {,psychiatric,psych,obstetric,obstetrical,gynecologic,gynecological,gyn,ob,ob/gyn,ocular,cardiac,cardiovascular,oncologic,neurologic} {history,hx}"
    - "{psychiatric,obstetric,obstetrical,gynecologic,gynecological,ob,ob/gyn,ocular,birth,perinatal} {history,hx}"
    - "{past,prior,previous,childhood} {illnesses,hospitalizations,medical problems,diagnoses,injuries}"
    - "{pmh,pmhx,pmhs,pm hx,phx,pohx,pmh/psh,pmhx/pshx,hospitalizations,resolved problems,inactive problems}"
past_surgical_history:
  sets: historical
  headers:
    - "{,past,prior,previous} {surgical,surgery,operative,procedure} {history,hx}"
    - "{past,prior,previous} {surgeries,operations,procedures}"
    - "{psh,pshx,ps hx,surgeries}"
past_medications:
  sets: historical
  headers: ["{past,previous,historical} {medications,meds,medication trials,treatments,therapies}", medications tried]
allergies:
  sets: allergy
  headers:
    - "{,drug,medication,med,known,current,medical,patient} {allergies,allergy list,intolerances}"
    - "allergies {and,/,&} {intolerances,sensitivities,reactions,adverse reactions,adverse drug reactions,adrs,adr,contraindications}"
    - "{allergies,allergy} to {medications,medicines,medication,drugs}"
    - "allergy {/,and,or} {intolerance,reaction,adverse reaction,adr}"
    - "{allergies,allergy list} {as of,reviewed}"
    - "{drug sensitivities,adverse reactions/allergies,allergic}"
    - "{allergy,all,allerg,adr,adrs,drug allergy,allergy hx,allergen,allergens,allergy history,adverse drug reactions,review of patient allergies indicates}"
stopped_medications:
  sets: stopped
  headers:
    - "{stopped,discontinued,held,paused,inactive} {medications,meds,medicines,prescriptions}"
    - "{medications,meds,medicines} {stopped,discontinued,held,on hold,to stop,to hold,to discontinue,discontinued during this encounter}"
    - "{stop,pause,hold} {,taking} {these,this,the following} {medications,medication,medicines,meds}"
medications:
  headers:
    - "{,current,home,discharge,d/c,active,outpatient,inpatient,admission,new,scheduled,prn,present,current outpatient,hospital,prior to admission,transfer,other,continued} {medications,meds,medicines,medication list,prescriptions}"
    - "{medications,meds} {on,at,upon,prior to,before} {admission,discharge,transfer,home}"
    - "{start,continue,take,resume,keep} {,taking} {these,this,the following} {medications,medication,medicines,meds} {,which have changed,which have not changed}"
    - "{medication,current medication,home medication,discharge medication,change how you take these medications}"
social_history:
  parts: true
  headers:
    - "{social,personal,psychosocial,developmental,occupational,substance use,substance abuse,personal and social,social and personal} {history,hx}"
    - "{family and social,social and family,family/social,social/family,family / personal,personal and family,personal or family} {history,hx}"
    - "{sh,shx,sochx,soc hx,social,habits}"
chief_complaint:
  headers: ["{chief,presenting} {complaint,complaints,concern,problem}", cc, "reason for {visit,consult,consultation,admission,referral,exam,examination}", indication, indications, "indications for {procedure,surgery,operation}"]
history_of_present_illness:
  parts: true
  headers: ["history of {,the} {present,presenting,current} {illness,complaint}", "{hpi,present illness,subjective,history}", "{interval,brief,clinical} {history,hx}", "{overnight,interval} events"]
review_of_systems:
  parts: true
  headers: [ros, review of systems, systems review, review of symptoms]
physical_exam:
  parts: true
  headers:
    - "{,physical,admission,discharge,mental status,neurological,neurologic,admission physical,discharge physical} {exam,examination}"
    - "{vitals,vital signs,objective,physical findings}"
immunizations:
  headers: [immunizations, vaccinations, immunization history]
results:
  parts: true
  headers:
    - "{labs,laboratory,imaging,results,findings,studies,data,radiology,pathology,microbiology,diagnostics,investigations}"
    - "{lab,laboratory,diagnostic,pertinent,test,imaging} {data,results,studies,findings,values,tests}"
problem_list:
  headers: ["{,active,patient active,current,hospital} {problem list,problems}"]
diagnoses:
  headers: ["{,admission,admitting,discharge,final,preoperative,postoperative,principal,primary,secondary} {diagnosis,diagnoses}"]
procedure:
  parts: true
  headers: ["{procedure,procedures,operation} {,performed}", "{description,details} of {,the} {procedure,operation}", procedure in detail, technique]
hospital_course:
  parts: true
  headers: ["{,brief} hospital course", "{ed,emergency department,clinical} course"]
assessment:
  parts: true
  headers: [assessment, impression, impressions, conclusion, conclusions, medical decision making, mdm]
assessment_and_plan:
  parts: true
  headers: ["{assessment,impression} {and,/,&} {plan,recommendations}", a/p, a&p]
plan:
  parts: true
  headers: [plan, plans, treatment plan, recommendation, recommendations, disposition, "{,discharge,patient} instructions"]
