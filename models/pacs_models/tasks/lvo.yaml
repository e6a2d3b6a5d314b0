name: lvo
title: Large vessel occlusion
population: head_cta
caveat: >-
  Assessed: intracranial ICA, M1, M2 and A1. Not assessed: basilar, vertebral and posterior cerebral arteries,
  distal branches and the neck. An occlusion on both sides may be missed.
site: {value: "12738006", scheme: SCT, meaning: Brain}
positive:
  label: occlusion
  synonyms: [lvo, occluded, present]
  text: suspected occlusion of the ICA, M1, M2 or A1
  code: {value: LVO-SUSPECTED, scheme: 99PACSBRIDGE, meaning: "Suspected occlusion of the ICA, M1, M2 or A1"}
negative:
  label: not detected
  synonyms: [no lvo, no occlusion, patent, absent]
  text: not detected in the ICA, M1, M2 or A1
  code: {value: LVO-NOT-DETECTED, scheme: 99PACSBRIDGE, meaning: "Occlusion not detected in the ICA, M1, M2 or A1"}
