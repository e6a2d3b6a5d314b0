"""The measurements in a report's findings. To a word model, 2% and 82% are merely two rare words."""

import math
import re

NUMBER = r"\d{1,3}(?:[.,]\d{1,3})?"
UNIT = r"mm|cm|毫米|厘米"
LENGTHS = re.compile(
    rf"(?<![\d.])((?:{NUMBER}\s*(?:{UNIT})?\s*(?:[x×*]|by)\s*){{0,2}}{NUMBER})\s*({UNIT})", re.IGNORECASE
)
PERCENT = re.compile(rf"(?<![\d.])({NUMBER})\s*(?:%|％|percent)")
SHIFT = re.compile(r"shift|midline.*(deviat|displac)|中线.*[移偏]", re.IGNORECASE)
MASS = re.compile(r"measur|diameter|size|大小|直径", re.IGNORECASE)
CLAUSE_END = re.compile(r"[;；，]|,(?!\d)|\b(?:and|with|while)\b", re.IGNORECASE)
TISSUE = re.compile(
    r"(?P<non_enhancing>non-?\s?enhanc|无强化|不强化)|(?P<enhancing>enhanc|强化)"
    r"|(?P<necrosis>necro|坏死)|(?P<oedema>o?edema|水肿)",
    re.IGNORECASE,
)
QUANTITIES = ("longest", "mean_diameter", "shift", *TISSUE.groupindex)


def quantities(sentence: str) -> dict[str, float]:
    """Lengths as the logarithm of millimetres, and shares of the lesion as their square root."""
    found: dict[str, float] = {}
    for match in LENGTHS.finditer(sentence):
        scale = 10 if match[2].lower() in ("cm", "厘米") else 1
        lengths = [math.log1p(scale * _value(number)) for number in re.findall(NUMBER, match[1])]
        if len(lengths) == 1 and SHIFT.search(sentence):
            found.setdefault("shift", lengths[0])
        elif (len(lengths) > 1 or (scale == 10 and MASS.search(sentence))) and max(lengths) > found.get("longest", 0):
            found |= {"longest": max(lengths), "mean_diameter": sum(lengths) / len(lengths)}
    for match in PERCENT.finditer(sentence):
        if (tissue := _tissue_at(sentence, match.start())) and _value(match[1]) <= 100:
            found.setdefault(tissue, math.sqrt(_value(match[1]) / 100))
    return found


def _value(number: str) -> float:
    return float(number.replace(",", "."))


def _tissue_at(sentence: str, at: int) -> str | None:
    """The nearest one in the same clause, or else the last one named before it."""
    tissues = list(TISSUE.finditer(sentence))
    near = [one for one in tissues if not CLAUSE_END.search(sentence, *sorted((one.start(), at)))]
    near = near or [one for one in tissues if one.start() < at]
    return min(near, key=lambda one: abs(one.start() - at)).lastgroup if near else None
