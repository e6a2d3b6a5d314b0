name: grade
title: WHO grade
population: untreated_mass
premise: If this is a glioma
site: {value: "12738006", scheme: SCT, meaning: Brain}
positive:
  label: high grade
  synonyms: [high, high-grade, hgg, 高级别]
  text: high grade
  code: {value: C14158, scheme: NCIt, meaning: High Grade}
negative:
  label: low grade
  synonyms: [low, low-grade, lgg, 低级别]
  text: low grade
  code: {value: C14161, scheme: NCIt, meaning: Low Grade}
