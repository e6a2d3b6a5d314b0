"""The summary image: a page that is taken in at a glance, and that holds no identifiers."""

import re

from PIL import Image, ImageChops, ImageFilter, ImageOps
from pydicom import Dataset

from pacs_apps.results import wording
from pacs_apps.results.canvas import Canvas, width_of
from pacs_apps.results.content import Answer, Content

WIDTH = 1400
TOP = 84  # left free: viewers write their own overlay there
MARGIN = 40
PICTURE_BOX = (MARGIN, TOP + 84, MARGIN + 540, TOP + 84 + 600)
_GAP, _PAD = 14, 22
_PAGE, _CARD, _TRACK = "#000000", "#151b24", "#2e3846"
_INK, _SOFT, _FAINT = "#f3f6fa", "#c2cbd8", "#8f9bac"
# No green: "not detected" is not "all clear".
URGENT, _CALM, _CAUTION = "#ff6b5e", "#6cb8ff", "#ffc247"
_CAPTIONS = {"cta": "CTA, axial maximum-intensity projection"}
_MONTH = r"\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
_IDENTIFYING = re.compile(
    rf"""\d+(?:[-/年]\d+[-/月]\d+日?|\.\d+\.\d+) | (?:\d\d?\ )?{_MONTH}\ (?:\d\d?,?\ )?\d{{4}}  # a date
    | [A-Z]*\d{{6,}}
    | \b(?:Dr|Mrs?|Ms|Prof)\.?(?:\ [A-Z][\w.'-]*){{1,3}}""",
    re.VERBOSE,
)


def draw_summary(content: Content) -> Image.Image:
    canvas = Canvas(WIDTH, 1800 + 480 * len(content.answers), _PAGE)
    _heading(canvas, content)
    x, y = (PICTURE_BOX[2] + 28 if content.picture else MARGIN), PICTURE_BOX[1]
    notices = [wording.closed(content.note)] if content.note.strip() else []
    for notice in (*notices, *wording.disagreements(content), *wording.input_notices(content)):
        y = canvas.paragraph(x, y, WIDTH - MARGIN - x, without_identifiers(notice, content.subject), 24, _CAUTION, 3)
        y += _GAP
    if content.retraction:
        y = _card(canvas, x, y, _retraction(content), _CAUTION)
    for answer in content.answers:
        y = _card(canvas, x, y, _answer(answer, content, WIDTH - MARGIN - x - 2 * _PAD), _colour(answer))
    if content.segmenter:
        y = _card(canvas, x, y, _outline(content, WIDTH - MARGIN - x - 2 * _PAD), _CAUTION)
    if content.concepts:
        y = _card(canvas, x, y, _concepts(content, WIDTH - MARGIN - x - 2 * _PAD), _CALM)
    if content.picture:
        _picture(canvas, content)
        if y > PICTURE_BOX[3] - 120:  # no room left beside the picture
            x, y = MARGIN, max(y, PICTURE_BOX[3] + _GAP)
    y = max(_small_print(canvas, x, y + 4, content), PICTURE_BOX[3] if content.picture else 0)
    warning = f"{wording.DEMO} {wording.DISCLAIMER}" if content.demo else wording.DISCLAIMER
    y = canvas.paragraph(MARGIN, y + _GAP, WIDTH - 2 * MARGIN, warning, 19, _CAUTION if content.demo else _SOFT)
    bottom = y + MARGIN
    return canvas.image.crop((0, 0, WIDTH, bottom + bottom % 2))


def without_identifiers(text: str, subject: Dataset) -> str:
    """Blank the study's names and numbers, and dates, long numbers and titled names: pixels cannot be recalled."""
    names = [str(subject.PatientName), str(subject.ReferringPhysicianName)]
    known = {part for name in names for part in re.split(r"[\^= ,]+", name)}
    known |= {group.replace("^", "") for name in names for group in name.split("=")}  # as Chinese names are written
    known |= {str(subject.PatientID), str(subject.AccessionNumber)}
    for word in sorted((word for word in known if len(word) > (2 if word.isdigit() else 1)), key=len, reverse=True):
        pattern = rf"(?<![A-Za-z0-9]){re.escape(word)}(?![A-Za-z0-9])" if word.isascii() else re.escape(word)
        text = re.sub(pattern, "[…]", text, flags=re.IGNORECASE)
    return _IDENTIFYING.sub("[…]", text)


def _colour(answer: Answer) -> str:
    if answer.finding.abstained:
        return _CAUTION
    return URGENT if answer.positive and answer.task.population == "head_cta" else _CALM


def _heading(canvas: Canvas, content: Content) -> None:
    middle, x = TOP + 30, MARGIN
    if content.demo:
        canvas.draw.rounded_rectangle((x, middle - 25, x + 132, middle + 25), 8, _CAUTION)
        canvas.label(x + 66, middle - 1, "DEMO", 32, _PAGE, "mm")
        x += 152
    canvas.label(x, middle - 1, "AI prediction, not a diagnosis", 32, _INK)
    replaces = ", replaces the earlier result" if content.predecessor is not None else ""
    canvas.label(WIDTH - MARGIN, middle, f"Version {content.version}{replaces}", 21, _SOFT, "rm")


def _card(canvas: Canvas, x: int, y: int, face: Image.Image, colour: str) -> int:
    bottom = y + face.height + 28
    canvas.draw.rounded_rectangle((x, y, WIDTH - MARGIN, bottom), 10, _CARD)
    canvas.draw.rectangle((x, y, x + 5, bottom), colour)
    canvas.image.paste(face, (x + _PAD + 2, y + 16))
    return bottom + _GAP


def _answer(answer: Answer, content: Content, width: int) -> Image.Image:
    face, finding, colour = Canvas(width, 700, _CARD), answer.finding, _colour(answer)
    source = f"from the {answer.card.source}"
    face.label(width, 14, source, 19, _FAINT, "rm")
    premise = "" if finding.abstained or not answer.task.premise else f"  ·  {answer.task.premise}"
    y = face.paragraph(0, 0, width - width_of(source, 19) - 16, answer.task.title + premise, 21, _SOFT, 2)
    if finding.abstained:
        y = face.paragraph(0, y, width, "Not analysed", 40, colour)
        reason = without_identifiers(wording.closed(finding.reason), content.subject)
        y = face.paragraph(0, y, width, reason, 21, _INK, 4)
        y = face.paragraph(0, y, width, wording.NOT_NEGATIVE, 21, _SOFT)
        return face.down_to(y)
    outcome = wording.sentence_case(answer.task.outcome(answer.positive).text)
    size = 52 if len(content.answers) == 1 else 40 if width_of(outcome, 40) <= width else 32
    y = face.paragraph(0, y, width, outcome, size, colour if colour == URGENT else _INK, 3)
    if answer.side:
        y = face.paragraph(0, y, width, f"Patient's {answer.side.upper()}", size, _INK)
    y = _gauge(face, y + 10, answer, colour)
    y = face.paragraph(0, y, width, answer.task.caveat, 19, _SOFT, 5)
    for quote in finding.evidence[: 2 if len(content.answers) <= 2 else 1]:
        y = face.paragraph(0, y + 2, width, f'"{without_identifiers(quote, content.subject)}"', 19, _SOFT, 2)
    return face.down_to(y)


def _gauge(face: Canvas, y: int, answer: Answer, colour: str) -> int:
    """A bar filled to the probability, with a tick at the threshold."""
    width = face.image.width - 1
    probability, threshold = wording.numbers(answer)
    probability_text, threshold_text = wording.figures(answer)
    name = wording.probability_name(answer)
    face.label(0, y + 14, name, 21, _SOFT)
    face.label(width_of(name, 21) + 12, y + 12, probability_text, 28, colour)
    face.label(width, y + 14, f"threshold {threshold_text}", 19, _FAINT, "rm")
    face.draw.rounded_rectangle((0, y + 38, width, y + 50), 6, _TRACK)
    face.draw.rounded_rectangle((0, y + 38, max(4, round(width * probability)), y + 50), 6, colour)
    tick = min(max(round(width * threshold), 1), width - 1)
    face.draw.rectangle((tick - 1, y + 32, tick + 1, y + 56), _INK)
    return y + 64


def _outline(content: Content, width: int) -> Image.Image:
    assert content.segmenter
    if content.outline is None:
        return _answer(content.segmenter, content, width)
    face = Canvas(width, 200, _CARD)
    y = face.paragraph(0, 0, width, f"{wording.WHOLE_TUMOUR}, as outlined", 21, _SOFT)
    return face.down_to(face.paragraph(0, y, width, wording.millilitres(content.outline.millilitres), 40, _INK))


def _retraction(content: Content) -> Image.Image:
    width = WIDTH - 2 * MARGIN - 2 * _PAD
    face = Canvas(width, 700, _CARD)
    y = face.paragraph(0, 0, width, "Result withdrawn", 48, _CAUTION)
    y = face.paragraph(0, y, width, f"The earlier result no longer holds. {wording.NOT_NEGATIVE}", 24, _INK)
    for answer in content.lapsed[:6]:
        y = face.paragraph(0, y + 4, width, without_identifiers(wording.lapse(answer), content.subject), 21, _SOFT, 2)
    return face.down_to(y)


def _concepts(content: Content, width: int) -> Image.Image:
    face = Canvas(width, 400, _CARD)
    y = face.paragraph(0, 0, width, "Concepts read from the report", 21, _SOFT)
    shown = sorted(content.concepts, key=lambda concept: concept.negated)[:6]
    for concept in shown:
        y = face.paragraph(0, y, width, wording.sentence_case(wording.concept_phrase(concept)), 24, _INK, 1)
    if more := len(content.concepts) - len(shown):
        y = face.paragraph(0, y, width, f"and {more} more in the SR", 19, _FAINT)
    return face.down_to(y)


def _picture(canvas: Canvas, content: Content) -> None:
    assert content.picture
    left, top, right, bottom = PICTURE_BOX
    role, centre = content.picture.role, (left + right) // 2
    view = ImageOps.contain(content.picture.image, (right - left - 72, bottom - top - 92), Image.Resampling.BICUBIC)
    middle = top + (bottom - top - 16) // 2
    corner = (centre - view.width // 2, middle - view.height // 2)
    canvas.image.paste(view, corner)
    if content.picture.tumour:
        inside = content.picture.tumour.resize(view.size, Image.Resampling.BICUBIC).point([0] * 128 + [255] * 128)
        canvas.image.paste(_CAUTION, corner, ImageChops.subtract(inside.filter(ImageFilter.MaxFilter(5)), inside))
    canvas.draw.rounded_rectangle(PICTURE_BOX, 10, outline=_TRACK)
    suspect = {a.side for a in content.answers if a.card.source == "images" and _colour(a) == URGENT}
    for side, letter, x, edge in (("right", "R", left + 22, left + 42), ("left", "L", right - 22, right - 42)):
        marked = role == "cta" and side in suspect
        canvas.label(x, middle, letter, 32, URGENT if marked else _INK, "mm")
        if marked:  # The model names a side, not a place. The bracket is open so as to hide no midline artery.
            upper, lower = top + 30, bottom - 54
            canvas.draw.line(((centre, upper), (edge, upper), (edge, lower), (centre, lower)), URGENT, 4, "curve")
            tab = (centre + edge) // 2
            canvas.draw.rounded_rectangle((tab - 76, upper - 17, tab + 76, upper + 17), 8, URGENT)
            canvas.label(tab, upper - 1, "Suspect side", 21, _PAGE, "mm")
    which = "axial slice with most tumour" if content.picture.tumour else "most asymmetric axial slice"
    caption = _CAPTIONS.get(role, f"{wording.sentence_case(wording.ROLE_NAMES[role])}, {which}")
    canvas.label(centre, bottom - 26, caption, 19, _FAINT, "mm")


def _small_print(canvas: Canvas, x: int, y: int, content: Content) -> int:
    inputs = [
        wording.ROLE_NAMES[role] + (f" (series {series.number})" if series.number else "")
        for role, series in content.inputs
    ]
    if content.report:
        inputs.append(f"the report (status {content.report.status})")
    lines = wording.model_lines(content)
    if not content.retraction:
        lines += [without_identifiers(wording.lapse(answer), content.subject) for answer in content.lapsed]
    if inputs:
        lines.append(f"Inputs: {', '.join(inputs)}.")
    for line in lines:
        y = canvas.paragraph(x, y, WIDTH - MARGIN - x, line, 18, _FAINT, 4) + 4
    return y
