name: codeletion
title: 1p/19q status
population: untreated_mass
premise: If this is a glioma
site: {value: "12738006", scheme: SCT, meaning: Brain}
positive:
  label: co-deleted
  synonyms: [codeleted, codel, co-deletion, codeletion, 共缺失]
  text: 1p/19q co-deleted
  code: {value: 1P19Q-CODEL, scheme: 99PACSBRIDGE, meaning: 1p/19q co-deleted}
negative:
  label: not co-deleted
  synonyms: [non-codel, non-codeleted, non-co-deleted, intact, 未缺失]
  text: 1p/19q not co-deleted
  code: {value: 1P19Q-NONCODEL, scheme: 99PACSBRIDGE, meaning: 1p/19q not co-deleted}
