"""How much of each thing the findings describe, in numbers or in words.

To a word model 2% and 82% are merely two rare words, and "avid" has nothing in common with "marked".
"""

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
DEGREE = re.compile(
    r"(?P<none>\b(?:no|not|without)\b|未见|无)"
    r"|(?P<little>\b(?:mild|minim|faint|slight|subtle|small|tiny|scant|trace|modest|little|limited|minor)|轻|少|小片)"
    r"|(?P<some>\bmoderate|中度|中等)"
    r"|(?P<much>\b(?:marked|avid|intense|strong|extensive|large|substantial|prominent|significant|severe|majority)"
    r"|明显|显著|大片|广泛)",
    re.IGNORECASE,
)
DEGREES = tuple(DEGREE.groupindex)
SIZES = ("small", "tiny", "large")  # "a large enhancing mass" says nothing of how much it enhances
GRADED = ("enhancing", "necrosis", "oedema")
QUANTITIES = ("longest", "mean_diameter", "shift", *TISSUE.groupindex, *(f"{tissue}_degree" for tissue in GRADED))


def quantities(sentence: str) -> dict[str, float]:
    """Lengths as the logarithm of millimetres, shares of the lesion as their square root, and degrees from 0 to 3."""
    found = _degrees(sentence)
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


def _degrees(sentence: str) -> dict[str, float]:
    """From the nearest word of degree in the tissue's clause; "no marked oedema" is none."""
    found: dict[str, float] = {}
    for clause in CLAUSE_END.split(sentence):
        words = list(DEGREE.finditer(clause))
        for tissue in TISSUE.finditer(clause):
            # A denial after the tissue is of something else, as in "the oedema does not cross the midline".
            denied = any(word.lastgroup == "none" and word.start() < tissue.start() for word in words)
            graded = {
                abs(word.start() - tissue.start()): DEGREES.index(str(word.lastgroup))
                for word in words
                if word.lastgroup != "none" and not (tissue.lastgroup == "enhancing" and word[0].lower() in SIZES)
            }
            if tissue.lastgroup in GRADED and (denied or graded):
                found.setdefault(f"{tissue.lastgroup}_degree", 0 if denied else graded[min(graded)])
    return found


def _value(number: str) -> float:
    return float(number.replace(",", "."))


def _tissue_at(sentence: str, at: int) -> str | None:
    """The nearest one in the same clause, or else the last one named before it."""
    tissues = list(TISSUE.finditer(sentence))
    near = [one for one in tissues if not CLAUSE_END.search(sentence, *sorted((one.start(), at)))]
    near = near or [one for one in tissues if one.start() < at]
    return min(near, key=lambda one: abs(one.start() - at)).lastgroup if near else None
