name: tumour_type
title: Tumour type
population: untreated_mass
premise: If this is a glioblastoma or a primary CNS lymphoma
site: {value: "12738006", scheme: SCT, meaning: Brain}
positive:
  label: lymphoma
  synonyms: [pcnsl, primary cns lymphoma, 淋巴瘤]
  text: primary CNS lymphoma
  code: {value: C9301, scheme: NCIt, meaning: Central Nervous System Lymphoma}
negative:
  label: glioblastoma
  synonyms: [gbm, 胶质母细胞瘤]
  text: glioblastoma
  code: {value: "1163375002", scheme: SCT, meaning: Glioblastoma}
