# Words that link findings to places, or say how firmly a finding is stated. A phrase may be in several lists.

left: {en: "left, left sided, lt", zh: "左, 左侧"}
right: {en: "right, right sided, rt", zh: "右, 右侧"}
bilateral: {en: "bilateral, bilaterally, bil, bilat, both, b/l, either", zh: "双侧, 两侧, 双, 左右两侧"}

# Spatial triggers.
trigger:
  en: in, within, of, at, at the level of, on, over, along, into, throughout, from, involv(e|es|ing|ed), affect(s|ing), (centered|centred) (in|on),
    (aris|originat)(e|es|ing) (from|in), occup(ies|ying)
  zh: 位于, 于, 累及, 见于
# These add a further site.
extends:
  en: extend(s|ing) (to|into), (with|and) extension (to|into), and extend(s|ing) (to|into), up to, propagat(es|ing) (to|into)
  zh: 延伸至, 延及
# What follows these is beside the finding, not its site.
beside:
  en: compress(es|ing|ion|), displac(e|es|ing|ement), abut(s|ting|), adjacent, encas(e|es|ing), spar(es|ing), contact(s|ing),
    toward, near, overlying, underlying
  zh: 邻近, 压迫, 推(移|挤), 紧(邻|贴), 包绕
in_neck: {en: "cervical, extracranial, bulb, (at|from) (the|its|their) origin, ica origin", zh: "颈段, 颅外段, 起始(部|段|处)"}
in_head:
  en: petrous, cavernous, (supra|para|)clinoid, ophthalmic, termin(us|al), siphon, intradural
  zh: 颅内段, 虹吸(部|段), 海绵窦段, 床突(上|)段, 岩段, 末端
# These may stand between the parts of one place.
filler:
  en: the, of, segment, portion, part, branch, division, trunk, main, lobe, region, area, side, proximal, distal, mid, middle,
    superior, inferior, anterior, posterior, medial, mesial, lateral, deep, high, paramedian, artery, arteries, gyrus, gyri,
    bifurcation, origin, level, junction, pole, operculum, major
  zh: 段, 部, 区, 叶, 近(端|段), 远(端|段), 水平段, 主干, 分叉
and: {en: "and, as well as, to, /, &", zh: "及, 和, 与, 并, 、"}
or: {en: "or, nor, and/or", zh: 或}
with: {en: "with, accompanied by, associated with, causing, producing, resulting in", zh: "伴, 伴有"}
article: {en: "a, an, the, mild, moderate, marked, severe, large, small, minimal, extensive, multiple, some"}
definite: {en: "the, this, these, its"}
finite: {en: "is, are, was, were, has, have, had, show(s|ed), demonstrates, reveal(s|ed)"}
verb:
  en: is, are, was, were, has, have, had, seen, noted, identified, show(s|ed|n), demonstrate(s|d), reveal(s|ed), measur(es|ing),
    remain(s|), appear(s|)
measures: {en: "measur(e|es|ing|ed), size, diameter", zh: "大小, 直径, 范围"}
# A length after or before these is no size.
bound: {en: "<, >, (greater|less|more) than, thickness"}
distance: {en: "from, (distal|proximal) to, beyond, below, above, thick"}

# These end the reach of every cue.
stop:
  en: ;, but, however, although, though, except, (apart|aside) from, other than, besides, whereas, while, which, yet,
    there (is|are|was|were), positive for, (probably|likely|possibly|) (secondary|due) to, because, despite, given, who, otherwise
  zh: 但, 但是, 然而, 另见, 而

"no":
  en: no, no (evidence|sign|trace) of the, neither, negative for, den(y|ies|ied|ying), free of, absence of, absent, lack(s|ing|) of, lack(s|ing), never, nil,
    resolution of, ruled out for, fail(s|ed) to (show|reveal|demonstrate), unremarkable for, rather than, instead of
  zh: 未见, 无, 没有, 未发现, 未示, 未显示, 未提示, 不伴, 否认, 不考虑, 不支持, 并非, 而非, 不是, 未行, 未经, 未予, 排除, 未
# Like `no`, but of one predicate: "does not enhance and has oedema".
not: {en: "not, not (associated with|accompanied by), without, w/o, (doesn|don|didn|isn|wasn|aren) t, cannot (see|identify|confirm)"}
no_after:
  en: (not|no longer) (clearly|definitely|) (seen|identified|present|visualized|visualised|demonstrated|evident|appreciated|detected|noted|observed|found|visible|apparent|confirmed),
    (is|are|was|were) (absent|negative|excluded), absent, resolved, ruled out, (has|have) been excluded, none, unlikely
  zh: 不明显, 已消失, 消失, 已排除, 可排除, 阴性, 已吸收
# "No restriction of the lesion to suggest abscess": the negation goes on.
resume: {en: "to (suggest|indicate), suggesting, indicating, suggestive of, (suspicious|concerning) for", zh: 提示}

maybe:
  en: possibl(e|y), probabl(e|y), likely, may, might, could, suspect(ed|), suspicious, suspicion, (suspicious|concerning|worrisome) for,
    concern for, suggest(s|ing|ive), suggestive of, to suggest, favo(u|)r(s|ing|ed|), in favo(u|)r of, questionable, equivocal,
    presum(ed|ably), versus, vs, differential, ddx, perhaps, consideration, (probably|likely|possibly) (secondary|due) to
  zh: 考虑, 可疑, 疑似, 疑, 可能(为|是), 倾向, 提示, 不除外
maybe_after:
  en: (is|are|be) (most|also|) (suspected|considered|favored|favoured|possible|likely|probable|suggested|equivocal|questioned),
    suspected, versus, vs, ?
  zh: 可能, 可能(性|)(较|)大, 可疑
# Raised only to be looked for, planned or put last.
remote:
  en: rule out, r/o, to exclude, (cannot|can not|can t|not) (entirely|completely|) (exclude|rule out), less likely,
    (evaluate|evaluation|assess|assessment|screen|screening|look|looking|search) for, eval, query, question of, if,
    recommend(ed|), advise(d|), (planned|planning|candidate|scheduled|referred|referral|consult|consultation) for, amenable to, planned, prior to, before, pre, consider,
    family history of, mother, father, brother, sister, risk of, awaiting
  zh: 不除外, 不(能|)排除, 不能除外, 除外, 待排, 建议, 拟行, 拟, 排查
remote_after:
  en: (cannot|can not|can t|not|should|must|to) (be|) (entirely|completely|) (be|) (excluded|ruled out),
    (is|are) (considered|felt|thought|) less likely, less likely, unlikely, planning, (is|are) (recommended|advised|planned), work up, workup
  zh: 待排, 待排除, 待除外, 不除外, 不(能|)排除, 不能除外, 可能性(较|)小
# These introduce a diagnosis.
diagnosis:
  en: (consistent|compatible|in keeping) with, c/w, represent(s|ing|), reflect(s|ing|), (typical|characteristic|diagnostic) (of|for),
    (suspicious|concerning|worrisome) for, suggest(s|ing|ive), suggestive of, favo(u|)r(s|ing|ed|), in favo(u|)r of, likely,
    probabl(e|y), (is|are) (a|an), (is|are) (in fact|actually), (probably|likely|possibly|) (secondary|due) to
  zh: 考虑, 符合, 提示, 倾向, 诊断为, 实为, 应为
old:
  en: old, chronic, remote, prior, previous, history of, h/o, sequela(e|) of
  zh: 陈旧, 陈旧性, 既往, 慢性
# "No other lesion" denies nothing that the report has affirmed.
further:
  en: also, other, additional, new, further, second, satellite, separate, incidental, incidentally, elsewhere
  zh: 其他, 其余, 余, 新发, 另
several: {en: "multiple, several, numerous, innumerable", zh: "多发, 多个"}
correction:
  en: correct(ion|ed|), should (read|be|say|state), error, erroneous(ly|), incorrect(ly|), rather than, instead of, not, typo
  zh: 更正, 修正, 应为, 笔误, 而非, 有误

# Phrases that only hide the shorter ones inside them.
neutral:
  en: no (significant|interval|appreciable|) (interval|) (change|increase|decrease|growth), not (significantly|) changed, not only,
    without (significant|interval|) change, (with and|with or|) (without|w/o) (iv|intravenous|) (contrast|gadolinium),
    with and without, not (seen|present|identified|visible|evident) (on|in) (the|) (prior|previous|earlier),
    (partial|incomplete) resolution of, (partially|nearly|not) resolved, gram negative, the (presence|patient|typical),
    the (appearance|features|diagnosis) of, (left|right) to (left|right), to the (left|right), to (left|right),
    toward(s|) the (left|right), (left|right) (ward|handed), contrast enhanced, not (seen|present|identified) (previously|before), gadolinium enhanced,
    radiation (dose|exposure), optic radiation, body mass, lateral mass, (head|body|tail) of the caudate,
    (aneurysm|wide|narrow) neck, neck of the aneurysm, tumo(u|)r board, stroke (protocol|alert|code|team), code stroke,
    pre (contrast|gadolinium), and head, 无法, 无论, 无(明显|)变化, 未见(明显|)变化, 左右, 左右径, 向(左|右), 向(左|右)侧, 对侧,
    脑脊液, 反复, 颅顶, 瘤颈, 肿瘤科, 术前
