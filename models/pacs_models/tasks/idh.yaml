name: idh
title: IDH status
population: untreated_mass
premise: If this is a glioma
site: {value: "12738006", scheme: SCT, meaning: Brain}
positive:
  label: mutant
  synonyms: [mutated, mutation, mut, idh-mutant, 突变型, 突变]
  text: IDH-mutant
  code: {value: IDH-MUT, scheme: 99PACSBRIDGE, meaning: IDH-mutant}
negative:
  label: wildtype
  synonyms: [wild-type, wild type, wt, idh-wildtype, 野生型]
  text: IDH-wildtype
  code: {value: IDH-WT, scheme: 99PACSBRIDGE, meaning: IDH-wildtype}
