"""Identifiers that their shape or a cue gives away, in English and in Chinese."""

import re
import unicodedata
from collections.abc import Iterator

from pacs_bridge.deidentify.spans import CAPPED_AGE, CONTACT, DATE, NAME, NUMBER, PLACE, Span, matches
from pacs_bridge.deidentify.vocabulary import UNIT, is_ordinary

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t(?:ember)?)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
_ORDINAL = (
    r"(?:(?:twenty|thirty)[ -])?(?:first|second|third|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|twentie|thirtie"
    r"|[a-z]{3,5}teen)th)"
)
_DAY = rf"(?:(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?(?!\d)|{_ORDINAL}\b)"
_YEAR = r"(?:(?:19|20)\d\d|['’]\d\d)(?!\d)"
_NO_UNIT = rf"(?!\s?{UNIT}(?![a-z])|\d|\.\d)"
_TIME = r"(?:(?:T|,?\s+(?:at\s+)?)\d\d?:\d\d(?::\d\d)?(?:\s?[ap]\.?m\b)?)?"
_HAN_DIGIT = "[0-9〇零一二三四五六七八九十]"
_DATES = (
    rf"(?<![a-z]){_MONTH}\.?[\s/-]*(?:the\s+)?{_DAY}{_NO_UNIT}(?:[\s,/-]+(?:of\s+)?{_YEAR}|[/-]\d\d\b)?{_TIME}",
    rf"(?<![\d.]){_DAY}[\s./-]*(?:of\s+)?(?!may\s+[a-z]){_MONTH}(?:[\s.,/-]*{_YEAR}|[ /-]?\d\d{_NO_UNIT})?{_TIME}",
    rf"(?<![a-z]){_MONTH}[\s.,/-]*(?:of\s+)?{_YEAR}",
    rf"\b(?:in|since|from|until|of|early|late|mid)[\s-]+(?P<it>(?!may\s+(?:be|not|rep)){_MONTH})",
    rf"\b(?:last|this|next)\s+(?!may\b){_MONTH}|\b(?:last|this|next)\s+(?-i:May)\b",
    rf"(?<![\d.])(?:19|20)\d\d(?P<mark> ?[-/.] ?| )[01]?\d(?P=mark)[0-3]?\d(?!\d){_TIME}",
    rf"(?<![\d.a-z])[0-3]?\d(?P<mark> ?[-/.] ?)[0-3]?\d(?P=mark)(?:19|20)?\d\d{_NO_UNIT}{_TIME}",
    rf"(?<![\d./a-z-])(?:[01]?\d[/-](?:19|20)\d\d|(?:19|20)\d\d[-/.][01]\d){_NO_UNIT}",
    rf"\b(?:on|dated|since|from)\s+(?P<it>[0-3]?\d/[0-3]?\d){_NO_UNIT}(?!/|\s(?:of|seq|ser|ima|sli))",
    r"\b(?:born(?:\s+in)?|dob|d\.o\.b\.?|year\s+of\s+birth)[\s:]+(?P<it>(?:19|20)\d\d)\b",
    rf"{_HAN_DIGIT}{{2,4}}\s?年\s?{_HAN_DIGIT}{{1,2}}\s?月(?:\s?{_HAN_DIGIT}{{1,3}}\s?[日号])?",
    rf"{_HAN_DIGIT}{{1,2}}\s?月\s?{_HAN_DIGIT}{{1,3}}\s?[日号]",
)
_OLD = r"(?:9\d|1[01]\d|ninety(?:[ -](?:one|two|three|four|five|six|seven|eight|nine))?|(?:one|a)[ -]hundred)"
_AGES = (
    rf"(?<![\d.])(?P<it>{_OLD})(?=[\s-]*(?:(?:years?|yrs?)(?![a-z])|y[./]?o\b|y\b|周?岁|(?-i:[MF])\b))",
    rf"(?:\baged?|\bs?he is|\bpatient is|年龄)[\s:]*(?:of\s+)?(?P<it>{_OLD}){_NO_UNIT}(?!\+)",
    r"(?P<it>九十[一二三四五六七八九]?|一百[零一二三四五六七八九十]{0,2})(?=周?岁)",
)
_CONTACTS = (
    r"(?<![a-z0-9._%+-])[a-z0-9._%+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)*",
    r"(?:https?://|www\.)[!-~]*[a-z0-9/]|(?<![a-z0-9.-])[a-z0-9.-]+\.(?:com|org|net|edu|gov)\b(?:/[!-~]*[a-z0-9])?",
    r"(?<![\d.])\d{1,3}(?:\.\d{1,3}){3,}(?!\d)|\b(?:[0-9a-f]{1,4}:){5,7}[0-9a-f]{1,4}\b",
    r"(?<!\d)(?:\+?\d{1,3}[ .-]?)?(?:\(\d{2,4}\) ?|\d{3,4}[ .-])\d{3,4}[ .-]\d{4}(?: ?(?:x|ext\.?) ?\d{1,5})?(?!\d)",
    r"\+\d{1,3}(?:[ .-]?\d){7,12}|(?<![\d.])\d{3}-\d{4}(?![\d-])" + _NO_UNIT,
    r"(?:\b(?:phone|tel|fax|pager|beeper|ext|extension|call)\b|电话|手机)[\s.:#]*"
    rf"(?P<it>\d[\d .-]{{2,14}}\d){_NO_UNIT}",
)
_LABEL = (
    r"(?:(?:patient|site|member|plan|case|study|insurance|policy|medical|health|record|account|device)\s+){0,3}"
    r"(?:mrn|ssn|id|identifier|acc(?:ession|t|ount)?|npi|licen[cs]e|serial|policy|record|zip(?:\s+code)?|number|no\.)"
)
_CODE = r"#?(?=[a-z-]{0,20}\d)[a-z0-9]+(?:-[a-z0-9]+)*"
_NUMBERS = (
    rf"(?<!series )(?<!image )\b{_LABEL}(?:\s+(?:number|no\.?|is))*[\s:#]*(?=[#a-z0-9-]{{3}}){_CODE}{_NO_UNIT}",
    rf"(?:住院|门诊|病案|病历|检查|影像|登记|身份证|病理|医保|床)号码?[\s:]*(?P<it>{_CODE})",
    r"(?<![a-z0-9#-])#?(?=[a-z0-9-]{0,30}\d{5})(?<!\d[.,])[a-z0-9]+(?:-[a-z0-9]+)*",
    r"(?<![\d-])\d{2,4}(?P<mark>[- ])\d{2,4}(?P=mark)\d{3,4}(?:(?P=mark)\d{2,4})*(?!\d)",
    r"(?-i:(?<![A-Za-z0-9])[A-Z]{1,5}\d{0,4}-?\d{4}(?:-?[A-Z0-9]+)*)",
)

_CAPITAL = r"[A-ZÀ-ÖØ-Þ][A-Za-zÀ-ÿ]*(?:['’-][A-Za-zÀ-ÿ]+){0,3}"
_GAP = r"(?: |[ ]?\n(?![A-Z ]+:))"  # a space, or the end of a wrapped line before something other than a heading
_PERSON = rf"(?:(?:[A-Z]\.|van|von|de|del|al){_GAP}?){{0,3}}{_CAPITAL}(?:{_GAP}(?:[A-Z]\.|{_CAPITAL})){{0,2}}"
_TITLE = r"(?:Drs?|Mrs|Mr|Ms|Mx|Prof|DRS?|PROF|Doctor|Professor|Miss|Nurse)"
_NAMES = (
    rf"\b{_TITLE}(?:\.\s*|\s+){_PERSON}",
    r"\b(?:dr|mrs|prof)\.?\s+[a-z]{2,}|\bMRS?\.\s+(?!ANGIO)[A-Z]{2,}",
    rf"(?<![\w'’-]){_PERSON},?\s(?:M\.?D|D\.O|Ph\.?D|R\.?N|N\.?P|PA-C|MBBS|FRCR)\b",
    r"\b(?i:(?:signed|dictated|read|reported|reviewed|interpreted|transcribed|requested|referred)\s+by"
    rf"|(?:discussed|communicated|called|relayed)\s+(?:with|to)|(?:patient\s+)?name\s?:|named):?\s+(?P<it>{_PERSON}"
    rf"(?:,\s?{_CAPITAL})?)",
    r"\b[A-Z][a-z]{2,20} [A-Z]\.(?=,| [a-z(])",
)
_FACILITY = (
    r"(?:Hospitals?|Hosp\b\.?|Clinics?|Infirmary|Hospice|Institute|University|Health(?:care)?(?: System)?|Medical Group"
    r"|(?:Med\b\.? ?)?(?:Cent(?:er|re)|Ctr\b)|Nursing Home|Memorial|General|Medical|Associates)"
)
_PLACE_WORD = rf"(?:(?:St|Mt|Med|Univ)\.|{_CAPITAL})"
_STREET = r"(?:Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Way|Court|Place|Square|Terrace|Parkway)"
_STATE = (
    r"(?:A[KLRZ]|C[AOT]|D[CE]|FL|GA|HI|I[ADLN]|K[SY]|LA|M[ADEINOST]|N[CDEHJMVY]|O[HKR]|PA|RI|S[CD]|T[NX]|UT|V[AT]"
    r"|W[AIVY])"
)
_PLACES = (
    rf"(?<![\w'’-])(?:{_PLACE_WORD}\s(?:(?:and|&|of|for)\s)?){{1,5}}(?:{_FACILITY}|HOSPITAL|CLINIC|MEDICAL CENTER)\b"
    rf"(?:\s(?:of|for|in)(?:\s{_PLACE_WORD}){{1,3}})?",
    rf"\b(?:St\.?|Saint|Mt\.?|Mount)\s{_CAPITAL}",
    rf"\b\d{{1,5}}\s(?:(?:{_CAPITAL}\.?|\d+(?:st|nd|rd|th))\s){{1,3}}(?:{_STREET}|STREET|AVENUE|ROAD)\b"
    r"(?:\.?,?\s(?:Apt|Suite|Unit)\.?\s?#?\w+)?",
    rf"\b{_CAPITAL}\s(?:Street|Avenue|Road|Boulevard|County)\b|\bP\.?O\.? Box \d+",
    r"\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b|\b[A-Z]\d[A-Z] \d[A-Z]\d\b",
)
# What follows a place and belongs to it: Mercy hospital; Atlanta, GA 30301.
PLACE_TAIL = re.compile(rf"(?:['’]s)?(?:\s(?i:{_FACILITY}|office|facility|branch|campus)\b){{0,3}}(?:,?\s{_STATE}\b)?")

# The commonest surnames, less those that open everyday words of reports, such as 左 (left) and 于 (in).
_SURNAME = (
    "(?:欧阳|司马|诸葛|上官|[王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭肖田董潘袁蔡蒋余杜叶程魏苏吕丁"
    "任卢姚沈钟姜崔谭陆范汪廖石金韦贾夏付傅邹熊孟秦邱侯江尹薛闫阎雷龙黎史陶贺毛郝顾龚邵万覃武钱戴严莫孔汤康易乔赖文段高曾方白])"
)
_HAN = "[\u4e00-\u9fff]"
_PLACE_HAN = f"(?:(?![于在与至到往经由较的示见议请住]){_HAN})"
_CHINESE_NAMES = (
    rf"(?:姓名|医师|医生|技师|护士|审核者|报告者|联系人|家属|患者)\s?:\s?(?P<it>(?![男女]性?\b){_HAN}{{2,4}})",
    rf"(?:患者|病人|家属|姓名|医师|医生|其[父母子女妻夫])\s?(?!高血|高龄|高热|曾[行有经因于患]|白[细质血]|周[围身])"
    rf"(?P<it>{_SURNAME}{_HAN}{{1,2}}?)(?=[\W\d男女因于的在诉行]|$)",
    rf"(?!(?<=主)任)(?P<it>{_SURNAME}(?:(?![临床治管主值班诊请与]){_HAN}){{0,2}}?)(?<!主任)(?=副?主任|医生|医师|大夫|教授|先生|女士|护士)",
    rf"{_SURNAME}某某?",
)
_CHINESE_PLACES = (
    rf"(?![我本外当上下该]){_PLACE_HAN}{{2,16}}(?<!上级|下级|当地|专科)"
    r"(?:医院|卫生院|保健院|诊所|医学院|大学|(?:医学|影像|医疗|体检|服务)中心)",
    rf"{_PLACE_HAN}{{2,6}}(?:省|市|县|自治区)(?:{_PLACE_HAN}{{1,8}}(?:市|区|县|镇|乡|村|街道|路|街|巷))*(?:\d+号)?",
    rf"{_PLACE_HAN}{{2,8}}(?:路|街|巷|大道)\d+号",
)
_PATTERNS = [
    (re.compile(pattern, flags), stand_in)
    for patterns, flags, stand_in in (
        (_DATES, re.IGNORECASE | re.ASCII, DATE),
        (_AGES, re.IGNORECASE | re.ASCII, CAPPED_AGE),
        (_CONTACTS, re.IGNORECASE | re.ASCII, CONTACT),
        (_NUMBERS, re.IGNORECASE | re.ASCII, NUMBER),
        (_NAMES + _CHINESE_NAMES, re.NOFLAG, NAME),
        (_PLACES + _CHINESE_PLACES, re.NOFLAG, PLACE),
    )
    for pattern in patterns
]


def find_patterns(text: str) -> Iterator[Span]:
    # Full-width digits and marks count as their plain forms.
    text = text if text.isascii() else "".join(map(_narrow, text))
    for pattern, stand_in in _PATTERNS:
        for span in matches(pattern, text, stand_in):
            found = text[span.start : span.end]
            # "Reviewed by MRI" and "Necrotic Center" name nobody.
            if stand_in not in (NAME, PLACE) or not is_ordinary(re.sub(r"Cent(?:er|re)$", "", found)):
                yield without_ordinary_end(text, span) if stand_in == NAME else span


def without_ordinary_end(text: str, name: Span) -> Span:
    """A name must not take the next sentence's first word with it, which may be Left."""
    while (last := re.search(r"(?<=\w{3})\W+(\w{2,})$", text[name.start : name.end])) and is_ordinary(last[1]):
        name = name._replace(end=name.start + last.start())
    return name


def _narrow(char: str) -> str:
    plain = "-" if char in "‐‑‒" else unicodedata.normalize("NFKC", char)
    return plain if len(plain) == 1 and char not in "²³" else char
