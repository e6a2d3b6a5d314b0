"""The report of an MRI phantom. It describes the look and never states a label."""

from typing import Literal

import numpy as np

from pacs_models.phantoms.tumour import Tumour
from pacs_models.phantoms.wording import say

Language = Literal["en", "zh"]

ENGLISH = {
    "layout": "HISTORY: {history}\n\nTECHNIQUE: {technique}\n\nFINDINGS:\n{findings}\n\nIMPRESSION:\n{impression}\n",
    "history": "[Headache|New seizure|Confusion|Progressive weakness|Word-finding difficulty] [for two weeks|"
    "since last month|of recent onset].",
    "technique": "[Multiplanar|Multisequence] MRI of the brain [before and after|without and with] gadolinium.",
    "mass": "[There is an intra-axial mass in the {place}, measuring {size}|An intra-axial mass of {size} "
    "[is centred in|lies in|expands] the {place}|"
    "The {place} [contains|harbours] an intra-axial mass measuring {size}].",
    "none": "[It does not enhance|There is no enhancement after contrast|The lesion is non-enhancing].",
    "patchy": "[It shows|There is] [faint|mild|minimal] [patchy|wispy] enhancement.",
    "ring": "[It shows|There is] [thick|irregular|nodular] [ring|rim|peripheral] enhancement "
    "[around|with] central necrosis.",
    "solid": "[It shows|There is] [avid|intense] [homogeneous|uniform] solid enhancement.",
    "much oedema": "[Extensive|Marked] [vasogenic|surrounding] [edema|oedema] [is present|effaces the nearby sulci].",
    "little oedema": "[There is little|There is only minimal] [surrounding|adjacent] [edema|oedema].",
    "sharp": "[Its margins are|The border is] [sharp|well defined|well circumscribed].",
    "blurred": "[Its margins are|The border is] [indistinct|ill defined|infiltrative].",
    "mismatch": "[It is uniformly bright on T2, with central suppression on FLAIR|T2-FLAIR mismatch is present].",
    "calcified": "[Coarse|Clumped|Scattered] calcifications [lie within it|are seen in the lesion].",
    "restricted": "[Diffusion is restricted|There is restricted diffusion|ADC values are low].",
    "free": "[Diffusion is not restricted|There is no restricted diffusion|ADC values are high].",
    "rest": "[No acute infarct or hemorrhage|There is no extra-axial collection]. "
    "[The basal cisterns are patent|No hydrocephalus|The major flow voids are preserved].",
    "impression": "[Intra-axial mass in the {place}|Mass in the {place}], [as described|likely a neoplasm]. "
    "[Neurosurgical referral is advised|Tissue sampling is suggested].",
    "normal": "[The brain parenchyma is normal in signal|Normal brain]. No mass or abnormal enhancement.",
    "normal impression": "[Normal MRI of the brain|No intracranial abnormality].",
}
CHINESE = {
    "layout": "临床病史：{history}\n\n检查技术：{technique}\n\n影像所见：\n{findings}\n\n诊断意见：\n{impression}\n",
    "history": "[头痛|癫痫发作|肢体无力|言语不清][两周|一月余|三天]。",
    "technique": "[头颅|颅脑]MRI平扫及增强扫描。",
    "mass": "{place}[脑实质内|脑内][见|可见][一肿块|占位性病变|团块状肿块]，大小约{size}。",
    "none": "增强扫描[未见明显强化|病灶无强化]。",
    "patchy": "增强扫描[呈|可见][轻度斑片状|少许条片状]强化。",
    "ring": "增强扫描呈[不规则环形|花环状]强化，[中央见坏死|内见坏死区]。",
    "solid": "增强扫描呈[明显均匀|团块状均匀]强化。",
    "much oedema": "[周围|瘤周]见[大片|明显]水肿。",
    "little oedema": "[周围|瘤周]水肿[轻微|较轻]。",
    "sharp": "[边界|边缘][清楚|清晰]。",
    "blurred": "[边界|边缘][不清|模糊]。",
    "mismatch": "[T2WI呈均匀高信号，FLAIR中央信号减低|可见T2-FLAIR错配征]。",
    "calcified": "[病灶内|其内]见[斑块状|条状]钙化。",
    "restricted": "[弥散受限|ADC值减低]。",
    "free": "[未见弥散受限|ADC值增高]。",
    "rest": "[未见急性梗死及出血|脑池未见异常]。[脑室系统未见扩张|小脑及脑干未见异常]。",
    "impression": "{place}占位性病变，[考虑肿瘤|建议神经外科会诊]。",
    "normal": "脑实质未见异常信号，未见占位及异常强化。",
    "normal impression": "[头颅|颅脑]MRI未见明显异常。",
}
CHINESE_PLACES = {
    "left": "左侧",
    "right": "右侧",
    "frontal": "额叶",
    "insular": "岛叶",
    "temporal": "颞叶",
    "parietal": "顶叶",
    "occipital": "枕叶",
    "periventricular": "侧脑室旁",
}


def mri_report(rng: np.random.Generator, tumour: Tumour | None, language: Language = "en") -> str:
    phrases = ENGLISH if language == "en" else CHINESE
    keys, impression, values = ["normal"], "normal impression", {}
    if tumour:
        details = [
            tumour.enhancement,
            "much oedema" if tumour.oedema > 0.3 else "little oedema",
            "sharp" if tumour.sharp else "blurred",
            "restricted" if tumour.restricted else "free",
            *["mismatch"] * tumour.mismatch,
            *["calcified"] * tumour.calcified,
        ]
        keys, impression = ["mass", *map(str, rng.permutation(details))], "impression"
        region = {"insular": "insula", "periventricular": "periventricular white matter"}.get(tumour.lobe)
        values = {
            "size": " x ".join(f"{radius / 5:.1f}" for radius in tumour.radii) + " cm",
            "place": f"{tumour.side} {region or tumour.lobe + ' lobe'}"
            if language == "en"
            else CHINESE_PLACES[tumour.side] + CHINESE_PLACES[tumour.lobe],
        }
    return phrases["layout"].format(
        history=say(rng, phrases["history"]),
        technique=say(rng, phrases["technique"]),
        findings=(" " if language == "en" else "").join(say(rng, phrases[key], **values) for key in [*keys, "rest"]),
        impression=say(rng, phrases[impression], **values),
    )
