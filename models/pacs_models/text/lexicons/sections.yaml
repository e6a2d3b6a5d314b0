# Headings, by the section that they open.
headings:
  history:
    en: (clinical|patient|relevant|pertinent|brief|medical|past medical|surgical|past surgical|family|social|) history,
      (clinical|) indication(s|), indication(s|) for (the|) (exam|examination|study|procedure), history of present illness,
      clinical, clinical (information|details|data|statement|question|context|diagnosis|notes|summary|info|background),
      (clinical|) history (and|/|&) indication(s|), reason, reason for (the|) (exam|examination|study|referral|request|scan),
      (referring|admitting|preoperative|postoperative|provisional|working) diagnosis, chief complaint, symptoms, signs and symptoms,
      background, hx, hpi, pmh, cc, fhx, shx, meds, medications, pathology, histology, histopathology,
      (clinical|pathology|pathologic|pathological|operative|surgical|prior|previous|outside|laboratory) (findings|results|report)
    zh: (临床|简要|现|既往|相关|)病史, 临床(诊断|资料|信息|表现|印象|症状), 主诉, 既往史, 检查目的, 申请(原因|理由), 病史摘要,
      病理(诊断|结果|)
  technique:
    en: (imaging|mri|ct|scan|) technique(s|), exam, examination, study, procedure, protocol, sequences, comparison(s|),
      comparison (study|studies|exam|examination), prior (study|studies|exam|imaging), contrast (medium|agent|dose), contrast,
      scan range, (radiation|) dose, technical (details|factors), method(s|), image post processing, limitations
    zh: 检查(方法|技术|名称|项目|部位|方式|序列), 扫描(方法|技术|序列|方式|参数), 技术参数, 对比(检查|剂|)
  findings:
    en: (imaging|mri|mr|ct|cta|radiologic|radiological|radiographic|angiographic|) finding(s|), observation(s|), technique (and|/|&) findings
    zh: (影像|影像学|检查|mri|mr|ct|cta|磁共振|放射学)(所见|表现|描述), 所见
  impression:
    en: (final|overall|diagnostic|radiologic|radiological|initial|) impression(s|), imp, conclusion(s|), opinion, summary, assessment,
      (final|differential|radiologic|radiological|imaging|) diagnosis, differential, ddx, recommendation(s|), suggestion(s|), plan,
      (key|summary of) findings, impression(s|) (and|/|&) recommendation(s|), advice
    zh: (影像|影像学|检查|mri|mr|ct|cta|放射学|初步|)(诊断|印象|结论), 诊断(意见|结论|提示|印象|建议), (检查|影像)(提示|意见), 意见, 建议
  addendum:
    en: addend(um|a), (report|begin|start of) addendum, addendum (report|begins), amendment, correction, supplementary report
    zh: 补充(报告|说明|意见|诊断), 更正(报告|), 附录, 追加报告
  signature:
    en: (electronically|digitally|) (signed|dictated|reported|read|interpreted|approved|verified|transcribed|reviewed|authenticated|finalized) by,
      signed, signature, electronic signature, (reporting|attending|interpreting|) radiologist, attending, resident, attestation,
      communication, critical (result|results|finding|findings)
    zh: (报告|审核|诊断|复核|书写|签发)(医师|医生|者|人), (医师|医生|)签名, (报告|审核)(日期|时间)
  other:
    en: patient, patient (name|id), name, mrn, dob, date of birth, age, sex, gender, accession, accession (no|number), date,
      (exam|study|report) date, date of (exam|study|service), (referring|ordering|requesting) (physician|doctor|provider|clinician),
      note, disclaimer
    zh: (患者|)姓名, 性别, 年龄, 科(室|别), (住院|门诊|检查|影像|床|病历)号, 检查(日期|时间), 申请(医师|医生|科室), 备注
  # What follows these is sorted sentence by sentence, as is a report with no headings.
  unlabelled:
    en: report, description, result(s|), interpretation, comment(s|), discussion, course, findings (and|/|&) (impression|conclusion)(s|)
    zh: 检查结果, 报告内容
  original:
    en: (original|initial) (final|) report, end (of|) addendum, addendum ends
    zh: 原(始|)报告

# These headings are ordinary words too: they count only at the start of a line or sentence, and with a colon or alone.
ordinary: >-
  exam examination study procedure protocol sequences contrast dose method methods clinical reason symptoms background
  finding observation observations patient name age date note report description result results course comment
  differential plan resident attending communication correction limitations pathology

# A label made of these words is a sub-heading within the findings, if one of them is an organ.
organs:
  en: brain, parenchyma, brain parenchyma, ventricles, ventricular system, vessels, vasculature, other, additional features
  zh: 脑实质, 脑室系统
aspects:
  en: mass effect, enhancement, midline, midline shift, sulci, cisterns, csf spaces, extra axial spaces

# What marks a sentence that no heading has placed.
sentences:
  signature:
    en: dr, drs, doctor, prof, professor, d/w, discussed, communicated (to|with|by), (was|were) communicated, notified, informed, phoned, telephone(d|), paged,
      relayed, conveyed, called (to|in), spoke (to|with), read back, readback, acknowledged, signed, dictated, transcribed,
      (reported|read|interpreted|approved|verified|reviewed|authenticated) by, thank you, sincerely, regards, mrn, dob, mrs, accession,
      i (have|ve|agree|personally|reviewed), let me know, end of report
    zh: 医师, 医生, 大夫, 主任, 教授, 电话, 告知, 通知, 签名, 审核, 仅供(临床|)参考
  # These mark a signature too, and the words before them may be a name.
  title:
    en: m d, md, d o, mbbs, mbchb, frcr, franzcr, phd, rn, np, pa c, physician, (neuro|)radiologist, (neuro|)surgeon, neurologist,
      clinician, nurse, resident, attending, fellow, registrar, consultant
  history:
    en: history, hx, h/o, known, (year|years|yr|month|months) old, y/o, yo, present(s|ed|ing) (with|to|for), complain(s|ed|ing|t),
      status post, s/p, diagnosed, (biopsy|pathology|histologically|pathologically) (proven|proved|confirmed), (histo|)pathology, pathologic (analysis|diagnosis|result), biopsy,
      histolog(y|ic|ical), underwent, referred, admitted, evaluate for, rule out, r/o, headache, seizure, weakness, he, she, his, her,
      (outside|prior|previous) (ct|mri|imaging|study|biopsy|scan) (show|shows|showed|demonstrated|revealed|reported)
    zh: 患者, 病史, 既往, 已知, 确诊, 病理, 岁, 头(痛|晕), 癫痫, 抽搐, 入院, 就诊, 外院, 主诉
  # Only the laboratory can say these, so outside a findings heading they are history.
  laboratory:
    en: idh, idh1, idh2, 1 p, 19 q, mgmt, atrx, codelet(ed|ion), co delet(ed|ion), wild type, wildtype, who grade, immunohistochemistry
    zh: 突变, 野生型, 共缺失, 免疫组化
  technique:
    en: (was|were) (performed|obtained|acquired|administered|injected|reviewed), multiplanar, multisequence, compar(ison|ed) (is|was) made,
      no (prior|comparison|previous) (study|studies|imaging|exam|available), (with and without|without and with|with|without) (iv|intravenous|) (contrast|gadolinium),
      (mri|ct|mr|cta) (of|) (the|) (brain|head), (brain|head) (mri|ct|cta), ml, here is
    zh: 平扫, 序列, 扫描
  impression:
    en: in (summary|conclusion), overall (findings|appearance|appearances|impression), differential, recommend(ed|), advised, correlat(e|ion),
      (findings|appearance|appearances|features|this) (is|are|) (most|highly|) (consistent|compatible|suggestive|concerning|suspicious|in keeping|likely|favor|favour|suggest|represent)
    zh: 考虑, 建议, 综上, 结合临床, 符合
  findings:
    en: there (is|are), seen, noted, identified, demonstrat(e|es|ed), show(s|), reveal(s|), measur(es|ing), hyperintens(e|ity), hypointens(e|ity),
      enhanc(ing|ement|es), (o|)edema, signal, unremarkable, normal, patent, midline, mass effect, (centered|centred), ventricles, necro(sis|tic),
      (mri|ct|imaging) (now|) (shows|demonstrates|reveals), occluded, no (acute|evidence),
      (acute|intracranial) pathology, the known (left|right|) (mass|lesion)
    zh: 见, 可见, 未见, 显示, 信号, 密度, 强化, 水肿, 中线, 大小约, 边界, 通畅
