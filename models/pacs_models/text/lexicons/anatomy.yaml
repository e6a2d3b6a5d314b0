# Places. docs/reports.md explains the keys and how phrases are written.

brain:
  group: parenchyma
  sct: 12738006
  vague: true
  en: brain, brain parenchyma, cerebral, intracerebral, intraparenchymal, supratentorial, infratentorial
  zh: 脑, 脑内, 脑实质, 幕上, 幕下
cranial cavity:
  group: cavity
  vague: true
  en: intracranial, intracranially, posterior fossa, head
  zh: 颅内, 颅脑, 头颅, 头部, 后颅窝
intra-axial:
  group: parenchyma
  vague: true
  en: intra axial, intraaxial
  zh: 轴内
cerebral hemisphere:
  group: parenchyma
  sct: 372073000
  vague: true
  en: (cerebral|) hemispher(e|ic), cerebrum, cerebra
  zh: 大脑半球, 大脑
frontal lobe:
  group: parenchyma
  sct: 83251001
  en: frontal, frontal lobe, fronto, bifrontal, (precentral|cingulate) gyrus, orbitofrontal, gyrus rectus
  zh: 额, 额叶, 中央前回, 扣带回
parietal lobe:
  group: parenchyma
  sct: 16630005
  en: parietal, parietal lobe, parieto, biparietal, postcentral gyrus, precuneus
  zh: 顶, 顶叶, 中央后回
temporal lobe:
  group: parenchyma
  sct: 78277001
  en: temporal, temporal lobe, temporo, bitemporal, uncus, amygdala
  zh: 颞, 颞叶
occipital lobe:
  group: parenchyma
  sct: 31065004
  en: occipital, occipital lobe, occipito
  zh: 枕, 枕叶
insula: {group: parenchyma, sct: 36169008, en: "insula, insular, insulo", zh: "岛叶, 脑岛, 岛"}
hippocampus: {group: parenchyma, sct: 5366008, en: hippocamp(us|i|al), zh: 海马}
thalamus: {group: parenchyma, sct: 42695009, en: "thalam(us|i|ic), bithalamic", zh: 丘脑}
hypothalamus: {group: parenchyma, en: hypothalam(us|ic), zh: 下丘脑}
basal ganglia:
  group: parenchyma
  en: basal gangli(a|on), caudate, putamen, lentiform, globus pallidus, pallidum, striatum, deep gr(a|e)y
  zh: 基底(节|核), 尾状核, 壳核, 豆状核
internal capsule: {group: parenchyma, sct: 85637007, en: internal capsule, zh: 内囊}
corpus callosum: {group: parenchyma, sct: 88442005, midline: true, en: "corpus callosum, callosal, splenium, genu", zh: 胼胝体}
white matter:
  group: parenchyma
  sct: 68523003
  vague: true
  en: white matter, centrum semiovale, corona radiata, periventricular, subcortical, peritrigonal
  zh: 白质, 半卵圆中心, 放射冠, (侧|)脑室(旁|周围), 皮(层|质)下
cortex: {group: parenchyma, sct: 40146001, vague: true, anywhere: true, en: "cortex, cortical", zh: 皮(层|质)}
cerebellum: {group: parenchyma, sct: 113305005, en: "cerebell(um|ar|a), cerebellar hemisphere, vermis", zh: "小脑, 小脑半球, 蚓部"}
brainstem: {group: parenchyma, sct: 119238007, midline: true, en: "brainstem, brain stem, medulla oblongata, medulla", zh: "脑干, 延髓"}
midbrain: {group: parenchyma, sct: 61962009, midline: true, en: "midbrain, tect(um|al), cerebral peduncle", zh: 中脑}
pons: {group: parenchyma, midline: true, en: "pons, pontine", zh: "脑桥, 桥脑"}
MCA territory: {group: parenchyma, en: (mca|middle cerebral artery) (territory|territories|distribution), zh: 大脑中动脉供血区}
ACA territory: {group: parenchyma, en: (aca|anterior cerebral artery) (territory|territories|distribution), zh: 大脑前动脉供血区}
PCA territory: {group: parenchyma, en: (pca|posterior cerebral artery) (territory|territories|distribution), zh: 大脑后动脉供血区}

lateral ventricle:
  group: ventricle
  sct: 66720007
  en: lateral ventric(le|ular), (frontal|temporal|occipital|anterior|posterior|inferior) horn of the lateral ventricle,
    (frontal|temporal|occipital) horn, trigone
  zh: 侧脑室, (额|颞|枕)角
third ventricle: {group: ventricle, sct: 49841001, midline: true, en: (third|3 rd) ventricle, zh: (第|)三脑室}
fourth ventricle: {group: ventricle, sct: 35918002, midline: true, en: (fourth|4 th) ventricle, zh: (第|)四脑室}
ventricles: {group: ventricle, vague: true, anywhere: true, en: "ventricles, ventricular system, intraventricular, ventricular region, choroid plexus", zh: 脑室}

extra-axial: {group: extra_axial, vague: true, en: "extra axial, extraaxial, extracerebral, dura(l|lly) based", zh: "脑外, 轴外, 颅板下, 颅骨内板下"}
dura: {group: extra_axial, sct: 18545000, anywhere: true, en: "dura, dural, pachymeningeal, subdural, epidural, extradural", zh: 硬(脑|)膜}
meninges: {group: extra_axial, sct: 1231004, en: "(lepto|)mening(es|eal)", zh: (软|)脑膜}
falx: {group: extra_axial, midline: true, en: "falx, falx cerebri, (para|)falcine", zh: "大脑镰, 镰旁"}
tentorium: {group: extra_axial, en: tentori(um|al), zh: "小脑幕, 天幕"}
sella:
  group: extra_axial
  midline: true
  en: sella, (supra|para|intra|)sellar, pituitary, infundibul(um|ar), cavernous sinus
  zh: 鞍(区|上|内|旁), 蝶鞍, 垂体, 海绵窦
pineal region: {group: extra_axial, midline: true, en: pineal, zh: 松果体}
cerebellopontine angle:
  group: extra_axial
  en: (cerebellopontine|cerebello pontine|cp|c p) angle, cpa, internal (auditory|acoustic) (canal|meatus), iac
  zh: (桥小脑|小脑脑桥|脑桥小脑)角, 内听道
skull base:
  group: extra_axial
  en: skull base, clivus, planum sphenoidale, olfactory groove, sphenoid (wing|ridge), petroclival, jugular foramen,
    clival, petrous (apex|ridge), meckel (s|) cave, cribriform plate, (anterior|middle) cranial fossa
  zh: 颅底, 斜坡, 蝶骨嵴, 嗅沟
cranial nerve:
  group: extra_axial
  en: (cranial|optic|oculomotor|trigeminal|facial|vestibular|vestibulocochlear|hypoglossal) nerve, nerve sheath, (optic|) chiasm
  zh: (颅|视|三叉|面|听)神经, 视交叉
subarachnoid space:
  group: extra_axial
  sct: 35951006
  en: subarachnoid space, cistern, (basal|basilar|suprasellar|ambient|prepontine) cistern, sulc(i|al|us), sylvian fissure
  zh: 蛛网膜下腔, 脑(池|沟), 外侧裂

ICA:
  group: vessel
  sct: 86117002
  meaning: Internal carotid artery
  also_in_neck: true
  en: ica, internal carotid, (internal|) carotid arter(y|ies), carotid
  zh: 颈内动脉
MCA:
  group: vessel
  sct: 17232002
  meaning: Middle cerebral artery
  en: mca, middle cerebral, middle cerebral arter(y|ies)
  zh: 大脑中动脉
M1: {group: vessel, part_of: MCA, meaning: M1 segment of the middle cerebral artery, en: m1}
M2: {group: vessel, part_of: MCA, meaning: M2 segment of the middle cerebral artery, en: m2}
M3: {group: vessel, part_of: MCA, meaning: M3 segment of the middle cerebral artery, en: m3}
ACA:
  group: vessel
  sct: 60176003
  meaning: Anterior cerebral artery
  en: aca, anterior cerebral, anterior cerebral arter(y|ies)
  zh: 大脑前动脉
A1: {group: vessel, part_of: ACA, meaning: A1 segment of the anterior cerebral artery, en: a1}
A2: {group: vessel, part_of: ACA, meaning: A2 segment of the anterior cerebral artery, en: a2}
A3: {group: vessel, part_of: ACA, meaning: A3 segment of the anterior cerebral artery, en: "a3, pericallosal"}
PCA:
  group: vessel
  sct: 70382005
  meaning: Posterior cerebral artery
  en: pca, posterior cerebral, posterior cerebral arter(y|ies)
  zh: 大脑后动脉
P1: {group: vessel, part_of: PCA, meaning: P1 segment of the posterior cerebral artery, en: p1}
P2: {group: vessel, part_of: PCA, meaning: P2 segment of the posterior cerebral artery, en: p2}
P3: {group: vessel, part_of: PCA, meaning: P3 segment of the posterior cerebral artery, en: p3}
anterior communicating artery:
  group: vessel
  sct: 8012006
  midline: true
  en: anterior communicating, anterior communicating artery, acom(m|a|), acoa
  zh: 前交通(动脉|)
posterior communicating artery:
  group: vessel
  sct: 43119007
  en: posterior communicating, posterior communicating arter(y|ies), pcom(m|a|), pcoa
  zh: 后交通(动脉|)
basilar artery:
  group: vessel
  sct: 59011009
  midline: true
  en: basilar, basilar (artery|tip|trunk), ba, vertebrobasilar
  zh: 基底动脉
vertebral artery:
  group: vessel
  sct: 85234005
  also_in_neck: true
  en: vertebral, vertebral arter(y|ies), va
  zh: 椎动脉
V4: {group: vessel, part_of: vertebral artery, meaning: V4 segment of the vertebral artery, en: v4}
PICA: {group: vessel, meaning: Posterior inferior cerebellar artery, en: "pica, posterior inferior cerebellar arter(y|ies)", zh: 小脑后下动脉}
AICA: {group: vessel, meaning: Anterior inferior cerebellar artery, en: "aica, anterior inferior cerebellar arter(y|ies)", zh: 小脑前下动脉}
SCA: {group: vessel, meaning: Superior cerebellar artery, en: "sca, superior cerebellar arter(y|ies)", zh: 小脑上动脉}
circle of Willis: {group: vessel, sct: 11279006, vague: true, midline: true, en: circle of willis, zh: "willis环, 基底动脉环"}
cerebral arteries:
  group: vessel
  sct: 88556005
  vague: true
  en: (intracranial|cerebral) (arteries|artery|arterial|vessel|vasculature|circulation)
  zh: (颅内|脑)(动脉|血管)
venous sinus:
  group: vessel
  en: (venous|dural venous|dural|sagittal|transverse|sigmoid|straight) sinus
  zh: (静脉|矢状|横|乙状|直)窦

# A finding in any of these places is dropped.
skull and face:
  group: outside
  en: (frontal|parietal|temporal|occipital|) (bone|scalp|skull|calvarium), calvarial, osseous, bony, subgaleal,
    (frontal|maxillary|ethmoid|sphenoid|paranasal|) sinus, mastoid, (peri|intra|retro|)orbit(al|), globe, nasal, face,
    facial, cheek, mandib(le|ular), maxilla, tooth, teeth, ear, eye, subcutaneous, skin, lacrimal, (intra|extra)conal,
    (intra|extra|retro|)ocular, retrobulbar, eyelid
  zh: (额|顶|颞|枕|颅)骨, (额部|顶部|颞部|枕部|)(头皮|皮下), (额|上颌|筛|蝶|鼻|鼻旁|副鼻)窦, 乳突, 眼眶, 眼球, 鼻腔, 面部
neck:
  group: outside
  en: neck, (common|external) carotid, (common|external) carotid arter(y|ies), cca, eca, carotid (bulb|bifurcation|space),
    thyroid, parotid, submandibular, (naso|oro|hypo|para|retro|)pharyn(x|geal), laryn(x|geal), tongue, lymph node, nodal,
    jugular, supraclavicular, trachea, airway, v1, v2, v3
  zh: 颈部, 颈(总|外)动脉, 颈动脉分叉, 甲状腺, 腮腺, 鼻咽, 咽, 喉, 淋巴结, v1, v2, v3
spine:
  group: outside
  en: spin(e|al), cord, (c|t|l) spine, lumbar, thoracic, sacr(um|al), vertebra, vertebrae, vertebral (body|bodies), disc,
    disk, conus, foramin(a|al), thecal, intramedullary, extramedullary, facet, l1, l2, l3, l4, l5
  zh: 脊(柱|髓), (颈|胸|腰|骶)椎, 椎(体|管|间盘)
chest:
  group: outside
  en: chest, thorax, lung, pulmonary, pleura(l|), mediastin(um|al), hil(um|ar), (upper|middle|lower) lobe, bronch(us|ial),
    heart, cardiac, myocardi(um|al), coronary, atri(um|al), (left|right) ventricle, (left|right) ventricular (function|wall|size|ejection|hypertrophy), valve, aort(a|ic), subclavian,
    brachiocephalic, innominate, breast, mammogra(m|phy), axill(a|ary), rib, (o|)esophag(us|eal)
  zh: 胸(部|腔|膜|壁), 肺, 纵隔, 心(脏|肌|室|房), 冠状动脉, 主动脉, 锁骨下动脉, 乳腺, 食管
abdomen:
  group: outside
  en: abdom(en|inal), pelvi(s|c), liver, hepatic, kidney, renal, adrenal, pancrea(s|tic), spleen, splenic, gallbladder,
    stomach, gastric, bowel, colon, colorectal, rect(um|al), appendix, bladder, prostate, uter(us|ine), ovar(y|ies|ian),
    adnexa(l|), cervix, test(is|es|icle|icular), scrot(um|al), (retro|)periton(eum|eal), fetus, placenta, inguinal, hernia
  zh: 腹(部|腔), 盆腔, 肝, 肾, 胰, 脾, 胆囊, 胃, 肠, 阑尾, 膀胱, 前列腺, 子宫, 宫颈, 卵巢
limb:
  group: outside
  en: knee, hip, shoulder, elbow, wrist, ankle, foot, hand, thigh, leg, arm, forearm, extremit(y|ies), fem(ur|oral),
    tibia(l|), humer(us|al), (femoral|humeral|radial|fibular) head, patella(r|), menisc(us|i|al), ligament, tendon, muscle,
    joint, cartilage, marrow
  zh: 膝, 髋, 肩, 肘, 踝, 关节, 股骨, 胫骨, 肱骨, 半月板, 韧带, (上|下)肢
