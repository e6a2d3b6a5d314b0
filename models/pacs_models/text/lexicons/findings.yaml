# Findings and devices. docs/reports.md explains the keys and how phrases are written.
# `sct` holds only SNOMED CT codes that pydicom's dictionary lists under the same meaning. Its "Occlusion of artery",
# "Dissection" and "Stroke" are a haemorrhage, an operation and a hospital ward, so they are not used.

mass:
  group: mass
  sct: 4147007
  sized: true
  en: mass, mass lesion, tumo(u|)r, tumo(u|)r mass (lesion|), neoplasm, neoplastic (lesion|process|mass), malignancy,
    space occupying (lesion|process), sol
  zh: 肿块, 肿物, 肿瘤, 占位, 占位(性|)病(变|灶), 团块, 团块状, 包块, 瘤体, 瘤灶, 肿瘤性病变
lesion:
  group: lesion
  sct: 52988006
  sized: true
  en: lesion, nodule, nodular lesion, multifocal disease, enhancing (focus|foci)
  zh: 病灶, 病变, 结节
signal abnormality:
  group: lesion
  sized: true
  en: signal (abnormality|abnormalities|change|alteration), abnormal (signal|density|attenuation),
    hyper(intensity|intensities), hypo(density|densities|attenuation), (high|low) (signal|density|densities),
    hyperintense (signal|area|region|focus|foci|abnormality), (flair|t2) abnormality
  zh: 异常(信号|密度), (高|低|混杂)(信号|密度), 长t2信号

glioma:
  group: intra_axial_tumour
  sized: true
  en: glioma, glioblastoma, gbm, (oligo|xantho|)astrocytoma, oligodendroglioma, gliosarcoma, gliomatosis, ganglioglioma,
    glial (neoplasm|tumor|tumour), primary (brain|cns) (neoplasm|tumor|tumour|malignancy), hgg, lgg
  zh: 胶质瘤, 胶质(母|)细胞瘤, 胶母, 星形细胞瘤, 少突胶质(细胞|)瘤, 胶质肉瘤
lymphoma:
  group: intra_axial_tumour
  sct: 1163043007
  sized: true
  anywhere: true
  en: lymphoma, pcnsl
  zh: 淋巴瘤
metastasis:
  group: metastasis
  sct: 14799000
  sized: true
  anywhere: true
  en: metastas(is|es), metastatic, metastatic (disease|lesion|deposit|tumor|tumour|focus|foci), mets, secondaries,
    metastasi(z|s)ed, secondary deposit, carcinomatosis
  zh: 转移, 转移(瘤|灶|癌), 转移性(肿瘤|病变)
cancer:
  group: cancer
  anywhere: true
  en: cancer, (adeno|)carcinoma, melanoma, nsclc, sclc
  zh: 癌, 黑色素瘤
meningioma:
  group: extra_axial_tumour
  sized: true
  en: meningioma, meningiomata
  zh: 脑膜瘤
schwannoma:
  group: extra_axial_tumour
  sized: true
  en: schwannoma, acoustic neuroma, neurinoma, neurilemmoma, neurofibroma, nerve sheath tumo(u|)r
  zh: 神经鞘瘤, 听神经瘤
pituitary adenoma:
  group: extra_axial_tumour
  sized: true
  en: (macro|micro)adenoma, pituitary (macro|micro|)adenoma, prolactinoma, pitnet
  zh: 垂体(大|微|)腺瘤, 垂体瘤
other extra-axial tumour:
  group: extra_axial_tumour
  sized: true
  en: craniopharyngioma, chordoma, epidermoid, dermoid, h(a|)emangiopericytoma, solitary fibrous tumo(u|)r, lipoma,
    paraganglioma, germinoma, pineocytoma, choroid plexus papilloma, colloid cyst, osteoma, chondrosarcoma, teratoma,
    pineoblastoma, plasmacytoma, (esthesio|olfactory) neuroblastoma, esthesioneuroblastoma, rathke (s|) (cleft|) cyst
  zh: 颅咽管瘤, 脊索瘤, (表|)皮样囊肿, 脂肪瘤, 生殖细胞瘤, 脉络丛乳头状瘤, 骨瘤, 血管外皮细胞瘤
dural tail:
  group: extra_axial_tumour
  en: dural tail, csf cleft
  zh: (硬|)脑膜尾征, 硬膜尾征

dural attachment:
  group: extra_axial_tumour
  en: dural attachment, attached to the dura
  zh: (宽|广)基底(与|附着|紧贴)

enhancement:
  group: tumour_sign
  anywhere: true
  en: enhanc(ement|ing|e|ed)
  zh: 强化
  opposite: non enhanc(ing|ement), nonenhanc(ing|ement), (无|未见|不)(明显|)强化的, 不强化
necrosis:
  group: tumour_sign
  sct: 6574001
  anywhere: true
  en: necro(sis|tic)
  zh: 坏死
oedema:
  group: tumour_sign
  sct: 79654002
  anywhere: true
  en: (o|)edema, (o|)edematous
  zh: 水肿
mass effect:
  group: tumour_sign
  anywhere: true
  en: mass effect, efface(ment|d|), effacing, space occupying effect, mass shift
  zh: 占位(效应|征象), 受压
infiltration:
  group: tumour_sign
  anywhere: true
  en: infiltrat(ive|ing|ion|e), invasion, inva(de|ding), expansile, mass like, masslike, butterfly
  zh: 浸润, 侵犯, 侵及, 膨胀性, 肿胀
midline shift:
  group: tumour_sign
  sized: true
  placeless: true
  en: midline (shift|deviation|displacement), (shift|deviation|displacement) of (the|) midline, subfalcine shift
  zh: 中线(结构|)(稍|略|轻度|明显|)(向左|向右|向左侧|向右侧|向对侧|左|右|)(移位|偏移|偏|移)
  opposite: midline (structure|structures|) (is|are|) (central|centered|centred|preserved|maintained),
    中线(结构|)(居中|无移位|无偏移|未见移位|未见偏移|无明显移位|未见明显移位)
midline crossing:
  placeless: true
  en: cross(es|ing|) (the|) midline, across (the|) midline
  zh: 跨(越|过|)中线
herniation:
  anywhere: true
  en: herniation
  zh: 脑疝, 疝
restricted diffusion:
  en: restricted diffusion, diffusion restriction, reduced diffusi(on|vity), restrict(s|) diffusion
  zh: (弥散|扩散)(明显|轻度|)受限
  opposite: (弥散|扩散)(不|未|未见|无|未见明显|无明显)受限
calcification:
  anywhere: true
  en: calcifi(cation|ed|c)
  zh: 钙化
cyst:
  sct: 367643001
  sized: true
  anywhere: true
  en: cyst, cystic
  zh: 囊肿, 囊变, 囊性, 囊实性
hydrocephalus:
  placeless: true
  en: hydrocephalus, ventriculomegaly, ventricular (dilatation|dilation|enlargement)
  zh: 脑积水, 脑室(系统|)(扩张|扩大)
atrophy:
  sct: 13331008
  anywhere: true
  en: atroph(y|ic), volume loss, involutional change
  zh: 萎缩
encephalomalacia:
  en: encephalomalacia, gliosis
  zh: 软化灶, 脑软化, 胶质增生
small vessel disease:
  en: leukoaraiosis, small vessel (ischemic|ischaemic|) (disease|change), small vessel isch(a|)emia, microangiopath(y|ic),
    microvascular (ischemic|ischaemic|) (disease|change), microvascular isch(a|)emia
  zh: 白质疏松, 小血管病, 缺血灶

infarct:
  group: stroke
  sized: true
  anywhere: true
  en: infarct, infarct(ion|ed), stroke, isch(a|)emi(a|c), cva, lacune
  zh: 梗死, 梗塞, 卒中, 缺血, 腔梗, 脑梗, 中风
haemorrhage:
  group: bleed
  sct: 50960005
  sized: true
  anywhere: true
  en: h(a|)emorrhag(e|ic), bleed, bleeding, blood product, microh(a|)emorrhage, microbleed, ich, ivh, contusion
  zh: 出血, 挫裂伤
haematoma:
  group: bleed
  sct: 35566002
  sized: true
  anywhere: true
  en: h(a|)ematoma
  zh: 血肿
subarachnoid haemorrhage:
  en: subarachnoid (hemorrhage|haemorrhage|blood), sah
  zh: 蛛网膜下腔出血
subdural haematoma:
  sized: true
  en: subdural h(a|)em(atoma|orrhage), sdh
  zh: 硬(脑|)膜下(血肿|出血)
epidural haematoma:
  sized: true
  anywhere: true
  en: e(pi|xtra)dural h(a|)em(atoma|orrhage), edh
  zh: 硬(脑|)膜外血肿
abscess:
  group: mimic
  sct: 44132006
  sized: true
  anywhere: true
  en: abscess
  zh: 脓肿
infection:
  group: mimic
  anywhere: true
  en: encephalitis, cerebritis, toxoplasmosis, tuberculoma, (neuro|)cysticercosis, (neuro|)sarcoidosis, pml,
    progressive multifocal leukoencephalopathy
  zh: 脑炎, 结核(瘤|球), 囊虫, 弓形虫
demyelination:
  group: mimic
  en: demyelinat(ion|ing), multiple sclerosis, adem, tumefactive ms, ms plaque
  zh: 脱髓鞘, 多发性硬化
cavernoma:
  group: mimic
  sized: true
  en: cavernoma, cavernous (malformation|angioma|hemangioma|haemangioma)
  zh: 海绵状血管(瘤|畸形)
arteriovenous malformation:
  group: mimic
  sized: true
  anywhere: true
  en: (arteriovenous|arterio venous|arterial venous|vascular) malformation, avm, nidus
  zh: (动静脉|血管)畸形
artefact:
  group: mimic
  anywhere: true
  en: art(i|e)fact, art(i|e)factual
  zh: 伪影

occlusion:
  group: vascular
  sct: 26036001
  anywhere: true
  en: occlu(sion|ded|sive|de|ding), lvo, cut off, cutoff, non (opacification|opacified|filling), nonopacif(ication|ied),
    (not|no) (contrast|) opacif(ied|ication|y), (absent|no|absence of|loss of) flow, (lack|absence|loss) of opacification,
    abrupt (termination|truncation)
  zh: 闭塞, 截断, 中断, 未(见|)显影, 不显影
  opposite: patent, patency, opacif(y|ies) normally, normally opacified, 通畅, 显影(良好|正常)
near-occlusion:
  group: vascular
  en: (near|nearly|subtotal|almost) (complete|completely|total|) occlu(sion|ded|sive), subocclusi(on|ve), string sign
  zh: (次全|近|几近|近乎)闭塞
stenosis:
  group: vascular
  sct: 415582006
  anywhere: true
  en: steno(sis|ses|tic|sed), narrow(ing|ed)
  zh: 狭窄
thrombus:
  group: vascular
  sct: 396339007
  sized: true
  anywhere: true
  en: thromb(us|i|osis|osed), clot, embol(us|i), filling defect
  zh: 血栓, 充盈缺损
aneurysm:
  group: vascular
  sct: 85659009
  sized: true
  anywhere: true
  en: (pseudo|)aneurysm, aneurysmal, outpouching
  zh: 动脉瘤, 瘤样(突起|扩张)
dissection:
  group: vascular
  anywhere: true
  en: dissection, intimal flap
  zh: 夹层
hypoplasia:
  group: vascular
  sct: 55199003
  anywhere: true
  en: hypoplas(ia|tic), diminutive
  zh: 发育不(良|全), 纤细
aplasia:
  group: vascular
  anywhere: true
  en: aplas(ia|tic), agenesis, congenital(ly|) absen(t|ce), segment (is|) absent
  zh: 缺如
atherosclerosis:
  group: vascular
  anywhere: true
  en: athero(sclerosis|sclerotic|ma|matous), arteriosclerosis, plaque
  zh: 粥样硬化, 斑块
fetal origin:
  group: vascular
  only_in_vessels: true
  en: f(o|)etal (type|origin|configuration|variant|)
  zh: 胚胎型
fenestration:
  group: vascular
  en: fenestrat(ion|ed)
  zh: 开窗
vasospasm:
  group: vascular
  en: vasospasm
  zh: 血管痉挛
ectasia:
  group: vascular
  anywhere: true
  en: (dolicho|)ecta(sia|tic), tortu(ous|osity)
  zh: 迂曲
collaterals:
  group: vascular
  anywhere: true
  en: collateral
  zh: 侧支
reconstitution:
  group: vascular
  anywhere: true
  en: reconstitut(ion|ed|e), recanali(z|s)(ation|ed)
  zh: 再通

craniotomy:
  group: treatment
  en: crani(otomy|ectomy|oplasty|otomies)
  zh: 开颅, 去骨瓣
resection:
  group: treatment
  anywhere: true
  en: resect(ion|ed), (resection|surgical|operative|postoperative) (cavity|bed|site|margin), debulk(ing|ed), excis(ion|ed),
    extirpation, lobectomy, post (op|operative|surgical|surgery), post(op|operative|surgical), (after|following) surgery,
    (status post|s/p|prior|previous) (brain|) surgery, operated, tumo(u|)r removal
  zh: 术后, 切除, 术区, 术腔, 残腔
tumour therapy:
  group: treatment
  anywhere: true
  en: radiotherapy, radiation, irradiat(ion|ed), radiosurgery, gamma knife, cyberknife, xrt, srs, wbrt, chemo,
    chemo(therapy|radiation|radiotherapy), temozolomide, temodar, tmz, bevacizumab, avastin, lomustine, stupp,
    post (treatment|therapy), post(treatment|radiation), treatment (effect|change|related|response), pseudoprogression,
    radionecrosis, treated (glioma|glioblastoma|gbm|lymphoma|tumor|tumour|lesion|mass)
  zh: 放疗, 化疗, 放化疗, 放射治疗, 伽(马|玛)刀, 替莫唑胺, 假性进展, 放射性坏死
recurrence:
  group: treatment
  anywhere: true
  en: recurrence, (recurrent|residual) (enhancing|high grade|) (tumor|tumour|glioma|glioblastoma|gbm|disease|neoplasm|mass|lymphoma)
  zh: 复发, 肿瘤残留, 残留肿瘤
biopsy:
  anywhere: true
  en: biops(y|ies|ied), post biopsy, burr hole
  zh: 活检, 活检术后, 穿刺术后

stent: {kind: device, sct: 65818007, anywhere: true, en: "stent, flow diverter", zh: 支架}
coil: {kind: device, en: "(embolization|embolisation|aneurysm) coil, coil (mass|pack|embolization), coil(ed|ing)", zh: 弹簧圈}
clip: {kind: device, sct: 77720000, anywhere: true, en: "clip, aneurysm clip, clipp(ed|ing)", zh: 动脉瘤夹}
shunt: {kind: device, anywhere: true, en: "shunt, shunt catheter", zh: 分流管}
catheter: {kind: device, sct: 19923001, anywhere: true, en: "catheter, ventricular drain, ventriculostomy, evd", zh: 引流管}
electrode: {kind: device, anywhere: true, en: "electrode, deep brain stimulator", zh: 电极}
