"""A result in words. The SR, the summary image and the ORU all take theirs from here."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pacs_apps.results.content import Answer, Content, Synthetic
from pacs_apps.series import Series
from pacs_apps.series.fitness import interpolated
from pacs_models import aids
from pacs_models.card import ModelCard
from pacs_models.roles import Role
from pacs_models.text.concept import Concept

DEMO = "DEMO: made by a model trained on synthetic data. Not for patient care."
DISCLAIMER = "AI prediction, not a diagnosis. Not reviewed by a physician."
NOT_NEGATIVE = "This is not a negative result."
WHOLE_TUMOUR = "Whole tumour"
ROLE_NAMES: dict[Role, str] = {
    "t1": "T1",
    "t1c": "contrast-enhanced T1",
    "t2": "T2",
    "flair": "FLAIR",
    "adc": "ADC",
    "cta": "CTA",
}


@dataclass(frozen=True)
class Sentence:
    kind: Literal["summary", "evidence", "comment", "source"]
    text: str


def percent(fraction: float, digits: int = 0) -> str:
    """Never 0% or 100%: no model is certain."""
    step = 10.0**-digits
    if 100 * fraction < step:
        return f"<{step:.{digits}f}%"
    if 100 * fraction > 100 - step:
        return f">{100 - step:.{digits}f}%"
    return f"{100 * fraction:.{digits}f}%"


def figures(answer: Answer) -> tuple[str, str]:
    """Probability and threshold, with a decimal or two where rounding would hide which is the greater."""
    probability, threshold = numbers(answer)
    digits = next((digits for digits in range(3) if percent(probability, digits) != percent(threshold, digits)), 0)
    return percent(probability, digits), percent(threshold, digits)


def numbers(answer: Answer) -> tuple[float, float]:
    finding = answer.finding
    assert finding.probability is not None
    return finding.probability, answer.head.threshold if finding.threshold is None else finding.threshold


def probability_name(answer: Answer) -> str:
    positive = answer.task.positive
    return f"Probability of {positive.text if len(positive.text) <= 24 else positive.label}"


def one_line(text: str) -> str:
    """Control characters have no place in DICOM text, an HL7 field or a terminal."""
    return " ".join("".join(character if character.isprintable() else " " for character in text).split())


def closed(text: str) -> str:
    text = one_line(text)
    return text if text.endswith((".", "。", "?", "!")) else f"{text}."


def prediction(answer: Answer) -> str:
    side = f", on the patient's {answer.side}" if answer.side else ""
    return answer.task.outcome(answer.positive).text + side


def summary(answer: Answer) -> str:
    question = f"{answer.task.title}, from the {answer.card.source}"
    if not answer.applies:
        return f"{question}: does not apply. {closed(sentence_case(answer.finding.reason))}"
    if answer.finding.abstained:
        return f"{question}: not analysed. {closed(answer.finding.reason)} {NOT_NEGATIVE}"
    premise = f"{answer.task.premise}: " if answer.task.premise else ""
    probability, threshold = figures(answer)
    return (
        f"{question}. {premise}{prediction(answer) if premise else sentence_case(prediction(answer))} (predicted). "
        f"{probability_name(answer)} {probability}, threshold {threshold}. {answer.task.caveat}"
    ).strip()


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def disagreements(content: Content) -> Iterator[str]:
    predicted = [answer for answer in content.answers if not answer.finding.abstained]
    for name in dict.fromkeys(answer.task.name for answer in predicted):
        rivals = [answer for answer in predicted if answer.task.name == name]
        if len({answer.positive for answer in rivals}) > 1 or len({answer.side for answer in rivals} - {None}) > 1:
            who = "report and the images" if len({answer.card.source for answer in rivals}) > 1 else "models"
            yield f"The {who} disagree on {rivals[0].task.title}."


def performance(answer: Answer) -> str:
    measured = answer.head.performance
    if measured is None or not measured.cases:
        return "performance not measured"
    interval = " (95% CI {:.2f} to {:.2f})".format(*measured.auc_interval) if measured.auc_interval else ""
    scores = [f"AUC {measured.auc:.2f}{interval}" if measured.auc is not None else "AUC not measured"]
    rates = {"sensitivity": measured.sensitivity, "specificity": measured.specificity}
    scores += [f"{name} {rate:.2f}" for name, rate in rates.items() if rate is not None]
    cases = "held-out cases (synthetic data)" if answer.card.demo else "held-out cases"
    return f"{', '.join(scores)} on {measured.cases} {cases}, {measured.positives} positive"


def _model(job: str, card: ModelCard) -> str:
    return f"{job}: model {card.name}, version {card.version}"


def model_line(answer: Answer) -> str:
    model = _model(answer.task.title, answer.card)
    return f"{model}." if answer.finding.abstained else f"{model}; {performance(answer)}."


def succession(content: Content) -> str:
    if content.predecessor is None:
        return ""
    earlier = content.predecessor.get("SeriesDescription", "")
    # After a lost acknowledgement, the PACS may show another version than the one that is named.
    others = " No other earlier version holds." if content.version > 2 else ""
    if content.retraction:
        return f'The earlier result "{earlier}" is withdrawn and no longer holds.{others}'
    return f'This is version {content.version}. It supersedes "{earlier}".{others}'


def lapse(answer: Answer) -> str:
    return f"{answer.task.title} no longer applies. {closed(sentence_case(answer.finding.reason))}"


def millilitres(volume: float) -> str:
    return f"{volume:.1f} mL"


def outline(content: Content) -> list[str]:
    """Nothing, or what the segmenter made of the study."""
    if content.segmenter is None:
        return []
    if content.outline is None:
        return [summary(content.segmenter)]
    volume, role = millilitres(content.outline.millilitres), ROLE_NAMES[content.outline.role]
    return [f"{content.segmenter.task.title}, on the {role}. {WHOLE_TUMOUR}: {volume} (predicted)."]


def synthetic(made: Synthetic) -> str:
    name, sources = ROLE_NAMES[made.role], ", ".join(ROLE_NAMES[role] for role in made.sources)
    return f"The study has no usable {name}. A synthetic {name}, made from {sources}, was read in its place."


def left_out(role: Role, cause: str) -> str:
    return f"The {ROLE_NAMES[role]} was left out, and the other contrasts were read. {closed(cause)}"


def input_notices(content: Content) -> list[str]:
    """Where a model read less, or other, than the study's own series."""
    return [*(left_out(role, cause) for role, cause in content.left_out), *map(synthetic, content.synthetic)]


def model_lines(content: Content) -> list[str]:
    cards = {f"Synthetic {ROLE_NAMES[made.role]}": made.card for made in content.synthetic}
    if content.segmenter:
        cards[content.segmenter.task.title] = content.segmenter.card
    return [
        *map(model_line, content.answers),
        *(f"{_model(job, card)}; {aids.measured(card)}." for job, card in cards.items()),
    ]


def concept_state(concept: Concept) -> Literal["present", "absent", "indeterminate"]:
    return "indeterminate" if concept.uncertain else "absent" if concept.negated else "present"


def concept_name(concept: Concept) -> str:
    return f"previous {concept.finding}" if concept.historical else concept.finding


def concept_phrase(concept: Concept) -> str:
    place = " ".join(filter(None, (concept.side, concept.anatomy)))
    size = f"{concept.size_mm:g} mm" if concept.size_mm else ""
    return f"{', '.join(filter(None, (concept_name(concept), place, size)))}: {concept_state(concept)}"


def _series(role: Role, series: Series) -> str:
    number = "" if series.number is None else f" {series.number}"
    lost = f", and {count} lost and interpolated" if (count := interpolated(series, role)) else ""
    return f'{ROLE_NAMES[role]}, series{number} "{series.description}" ({series.images} images{lost})'


def sentences(content: Content) -> list[Sentence]:
    """The SR's text items, in the order of reading."""
    said = [Sentence("summary", closed(content.note))] if content.note.strip() else []
    if content.demo:
        said.append(Sentence("summary", DEMO))
    if content.retraction:
        said.append(Sentence("summary", f"{succession(content)} {NOT_NEGATIVE}"))
    said += [Sentence("summary", summary(answer)) for answer in content.answers]
    said += [Sentence("summary", text) for text in (*outline(content), *input_notices(content))]
    said += [Sentence("summary", text) for text in (*disagreements(content), *map(lapse, content.lapsed))]
    if content.concepts:
        phrases = "; ".join(map(concept_phrase, content.concepts))
        said.append(Sentence("summary", f"Concepts read from the report: {phrases}."))
    for answer in content.answers:
        quotes = " ".join(f'"{one_line(quote)}"' for quote in answer.finding.evidence)
        if quotes:
            said.append(Sentence("evidence", f"For {answer.task.title}, the report says: {quotes}"))
    said.append(Sentence("comment", DISCLAIMER))
    if content.predecessor is not None and not content.retraction:
        said.append(Sentence("comment", succession(content)))
    said += [Sentence("comment", line) for line in model_lines(content)]
    if content.inputs:
        inputs = (_series(role, series) for role, series in content.inputs)
        said.append(Sentence("comment", f"Images read: {'; '.join(inputs)}."))
    if report := content.report:
        accession = f" for accession {report.accession}" if report.accession else ""
        time = f", {report.reported_at.astimezone():%Y-%m-%d %H:%M}" if report.reported_at else ""
        said.append(Sentence("source", f"Report{accession}, status {report.status}{time}."))
    return [Sentence(sentence.kind, one_line(sentence.text)) for sentence in said]
