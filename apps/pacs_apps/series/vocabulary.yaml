# What descriptions say, in English, German, French and Chinese. Commas part regular expressions for whole words
# of a description that has been put in lower case, without accents, with spaces for punctuation, around + and *,
# after digits and around Chinese: "T1WI_SE+C增强" is read as "t1 wi se + c 增强".

# Never given a role, under the name that the reason uses.
unusable:
  a localiser: >-
    locali[sz]\w*, lokali\w*, loc, scout\w*, \w+scout, survey, surview, topo(gram+e?)?, scano\w*, pilot, 3 ?pl(ane)?,
    tri ?plan\w*, reperage, ubersicht, pos ?disp, mobi ?view, smart ?brain, 定位
  a calibration: >-
    cal, calib\w*, ref ?scan, field ?map\w*, b[01] ?map, shim\w*, 校准
  a projection or rendering: >-
    \w?mips?, min ?ip, mip\w+, vrt?, ssd, cpr, curved, render\w*, tumble, rotation, projection, pjn, 密度投影,
    容积再现
  a subtraction: >-
    subs?, subtr\w*, sous(tr\w*)?, dsa, bone ?remov\w*, 减影, 去骨
  a screenshot or document: >-
    screen ?(shot|save|capture)?, capture, key images?, report, dose (info|record)\w*, patient ?proto[ck]ol+e?,
    results?, summary, 截图, 报告
  a mask or map: >-
    mask, seg, segmentation, labels?, (t1|t2|r1|r2) ?map\w*, colou?r\w*
  perfusion: >-
    perf, perfusions?\w*, pwi, dsc, dce, ctp, vpct, p?c?asl, (r|rel)?cb[fv], mtt, ttp, tmax, k ?trans, dyn multi,
    shuttle, 灌注

unusable_mr:
  an exponential ADC: >-
    e ?adc, exp\w* (adc|app\w*), adc exp\w*, exponenti\w*, 指数
  a diffusion map other than the ADC: >-
    (fa|col)?fa, fractional, aniso\w*, tensor, tract\w*, 各向异性
  perfusion: >-
    bolus
  susceptibility-weighted: >-
    swip?, swan, swe?n?bold, t2 (w )?\*, t2 ?star, t2 etoile, ha?emo, medic, merge, qsm, 磁敏感
  an MR angiogram: >-
    tof, (ce)?mr[av], angio\w*, arm, pca, twist, tricks, veno\w*, 血管成像, [动静]脉成像
  functional or spectroscopy: >-
    f ?mri, bold, rest(ing)?, mrs, svs, csi, spectro\w*, 波谱
  a steady-state sequence: >-
    ciss, ci3 d, fiesta, tru(e )?fi(sp)?, b ?ffe, b ?tfe, b?ssfp
  another inversion recovery: >-
    stir, dir, psir, inv ?[12], fgatir
  a phase image: >-
    pha, filt pha, phase (image|map)s?, 相位图

unusable_ct:
  bolus tracking: >-
    (pre ?)?monitor\w*, (bolus ?)?track\w*, test ?bolus, timing, smart ?prep, sure ?start, locator, 监测, 跟踪
  a venous or late phase: >-
    ctv, veno\w*, veineu\w*, delay\w*, late, spat\w*, tardi\w*, (phase|ph) ?[23], (2 nd|3 rd|second|third) phase,
    静脉, 延迟
  a bone or lung reconstruction: >-
    bone\w*, knochen\w*, os, osseu\w*, lung, 骨窗, 骨算法, 肺窗
  a dual-energy map: >-
    vnc, iodine (map|overlay), z ?eff\w*, 碘图

words:
  t1: >-
    ([a-z]|ax|sag|cor|tra|[ft]?se)?t1(?!\d), \w*mp ?2? ?rage, f?spgr, bravo, tfl, vibe, thrive, lava
  t2: >-
    ([a-z]|ax|sag|cor|tra|[ft]?se)?t2(?!\d)
  flair: >-
    \w*flair\w*, dark ?fluid, da ?fl, tirm, 水抑制, 压水, 抑水, 黑水
  adc: >-
    [ds]?adc(map)?, apparent diff\w*, average dc, avdc, cda, coeff\w* (apparent )?de diffusion, 表观[弥扩]散
  diffusion: >-
    [a-z]?dwi?, diff\w*, dti, trace\w?, resolve, mddw, b ?\d\d00, 弥散, 扩散
  gradient_echo: >-
    gre, f?gr, ffe, fl2 d, flash, eg, 梯度回波
  reformat: >-
    reformat\w*, rfmt, 重组
  repeat: >-
    repeat\w*, rpt, redo, wdh, wiederh\w*, bis, 重复, 重扫

  # Phrases of `plain` are taken out before `contrast` is looked for, as in "ohne KM". Each leaves a slash.
  plain: >-
    (pre|non|no|without|w ?o|ohne|vor|sans|avant) ?(iv )?(contrast\w*|kontrast\w*|con|c|km|gado?\w*|gd|inj\w*|iv|ce),
    pre(?! (op|rt|surg)), without, w ?o, nati(v|ve|f), plain, unenhanced, non ?enhanced, non injecte\w*, n[ce]+ct, nc,
    spc(?= ct), 平扫, 增强前, [未非无]增强
  contrast: >-
    p(o|0 )st(?! (op|fossa|rt|surg))(c|con\w*|gad\w*|gd)?, \+ c, c \+, ce, gd, gad\w*, km, [ck]ontrast\w*,
    enh\w*, inj\w*, with iv, dotarem, magnevist, multihance, prohance, omniscan, t1 (w )?c,
    (?<!t[12] )w(ith)?( and)? /, / (and )?w(ith)?, 增强, 强化, 钆
  angiography: >-
    m?cta\w?, \w*angio\w*, arteri\w*, willis\w*, cow, 血管(成像|造影)?, 动脉

  # Phrases of `elsewhere` are taken out before `head` is looked for: "femoral head".
  head: >-
    head\w*, brain\w*, \w*crani\w*, cerebr\w*, skull, stroke, willis\w*, cow, kopf\w*, scha?e?del\w*, \w*hirn\w*,
    \w*kraniel\w*, zerebr\w*, cct, crane, cerveau, encephal\w*, tete, polygone, h n, 头, 脑, 颅
  neck: >-
    neck, hals, cou, 颈部?(?![椎动])
  carotids: >-
    [ck]aroti\w*, supra ?aort\w*, tsa, arch, 颈动脉
  spine: >-
    [ctl]?s?spine, spinal, [ctl] ?sp, cord, lumbar, lomba\w*, sacr\w*, rachis, moelle, medullaire, [hbl]ws,
    wirbel\w*, myelo\w*, 脊, 椎
  # Small fields of view within the head.
  detail: >-
    ia[cm]s?, i a c, cai, orbit\w*, pituitary, sella\w*, hypophys\w*, tmj, felsenbein, rochers?, 垂体, 鞍区, 眼眶,
    内听道
  elsewhere: >-
    (femoral|humeral|radial|pancrea\w*) head, tete (femorale|humerale), (hu?e?ft|femur|humerus)kopf, [股肱桡]骨头,
    胰头, cervical\w*, thora\w*, chest, lungs?, pulmon\w*, ct ?pa, pe, coronary, coronaire\w*, koronar\w*, cardi\w*,
    heart, herz, coeur, aort\w*, abd\w*, liver, leber, foie, pancrea\w*, mrcp, renal\w*, kidneys?, nieren?, pelvi\w*,
    becken, bassin, prostat\w*, rect(um|al), uter\w*, cervix, breasts?, mamma\w*, seins?, knees?, knie\w*, genoux?,
    hips?, hu?e?fte, hanches?, shoulders?, schulter\w*, epaules?, elbows?, coude, wrists?, poignet, hands?, ankles?,
    cheville, foot, fuss, pied, legs?, bein\w*, jambes?, thighs?, femur, \w*extremit\w*, limbs?, membres?, run ?off,
    whole ?body, fetal, plexus, 胸, 肺, 心, 冠脉, 冠状动脉, 主动脉, 腹, 肝, 胰, 肾, 盆, 前列腺, 直肠, 子宫, 乳腺, 膝,
    髋, 肩, 肘, 腕, 踝, 足, [上下]肢
