"""The report of a CTA phantom. Like the paper's reports it describes vessels and never says "LVO"."""

import numpy as np

from pacs_models.phantoms.angiogram import Angiogram
from pacs_models.phantoms.wording import say

SIDES = {-1: "left", 1: "right", 0: ""}
VESSELS = {
    "ica": "{side} [intracranial internal carotid artery|supraclinoid ICA|ICA terminus|distal internal carotid artery]",
    "m1": "{side} [M1 segment|MCA M1 segment|middle cerebral artery M1 segment|M1]",
    "m2": "{side} [M2 branch|M2 superior division|MCA M2 segment]",
    "m3": "{side} [M3 branch|distal M3 branch]",
    "a1": "{side} [A1 segment|ACA A1 segment|anterior cerebral artery A1 segment]",
    "p2": "{side} [P2 segment|posterior cerebral artery|PCA]",
    "basilar": "[basilar artery|mid basilar artery]",
    "vertebral": "{side} vertebral artery",
}
OCCLUDED = (
    "[[Occlusion|Acute occlusion|Abrupt cutoff|Thrombotic occlusion] of the {vessel}|The {vessel} is occluded|"
    "[Occlusive thrombus|Occlusive filling defect] in the {vessel}]."
)
NARROWED = (
    "[{degree} [stenosis|narrowing] of the {vessel}|The {vessel} shows {degree} stenosis][|, with flow beyond it]."
)
PATENT = (
    "[The [major|proximal] intracranial arteries are patent|No [arterial|intracranial] occlusion|"
    "No [abrupt cutoff|occlusive thrombus] is seen]."
)


def cta_report(rng: np.random.Generator, study: Angiogram) -> str:
    def vessel(name: str, sign: int) -> str:
        return VESSELS[name].format(side=SIDES[sign])

    main: list[str] = []
    for (name, sign), lesion in sorted(study.lesions.items(), key=lambda item: item[1].lumen):
        if lesion.lumen:
            degree = "[severe|high-grade]" if lesion.lumen < 0.25 else "moderate"
            main.append(NARROWED.replace("{vessel}", vessel(name, sign)).replace("{degree}", degree))
            continue
        main.append(OCCLUDED.replace("{vessel}", vessel(name, sign)))
        if name in ("ica", "m1", "m2"):
            quality = "[poor|sparse]" if lesion.beyond < 0.35 else "[good|robust]"
            main.append(f"[{quality} collateral filling distally|Distal collaterals are {quality}].")
    if not study.occlusions:
        main.append(PATENT)
    if study.ischaemia > 3:
        main.append(f"[Early ischemic change|Subtle hypoattenuation] in the {study.side or 'bilateral'} insula.")
    if study.aneurysm:
        name, sign, radius = study.aneurysm
        main.append(f"[A|Incidental] {2 * radius:.0f} mm [saccular |]aneurysm of the {vessel(name, sign)}.")

    minor: list[str] = []
    for name, sign in study.calibres:
        if name == "pcom":
            minor.append(f"[Fetal origin of the|Fetal-type] {SIDES[sign]} [PCA|posterior cerebral artery].")
        elif name != "p1":
            minor.append(f"[Hypoplastic|Congenitally hypoplastic] {vessel(name, sign)}[|, a normal variant].")
    if study.old_infarct:
        lobe, sign = study.old_infarct
        minor.append(f"[Chronic infarct|Encephalomalacia|Old infarct] in the {SIDES[sign]} {lobe} lobe.")
    if study.calcified:
        minor.append("[Calcified plaque|Atherosclerotic calcification] [of|in] both [carotid siphons|cavernous ICAs].")
    if study.atrophy > 0.5:
        minor.append("[Generalized|Diffuse] [cerebral atrophy|volume loss].")
    if study.venous > 190:
        minor.append("[Late bolus with|There is] venous [contamination|opacification].")
    rest = ["[No intracranial hemorrhage|No mass effect or midline shift].", "The dural [venous |]sinuses are patent."]
    summary = main + [sentence for sentence in minor if rng.random() < 0.7]
    history = "[Stroke code|Sudden weakness|Slurred speech|Facial droop|Dizziness], [onset 2 hours ago|on waking]."
    return (
        f"HISTORY: {say(rng, history)}\n\n"
        f"TECHNIQUE: {say(rng, '[CT angiography|CTA] of the head with [iodinated|intravenous] contrast.')}\n\n"
        f"FINDINGS:\n{' '.join(say(rng, sentence) for sentence in main + minor + rest)}\n\n"
        f"IMPRESSION:\n{' '.join(say(rng, sentence) for sentence in summary)}\n"
    )
