"""Documents inside OBX-5. Plain text and CDA are read; the rest (PDF, RTF, pictures) is never taken for text."""

import base64
import re
from xml.etree import ElementTree

from pacs_hl7.messages import UnreadableMessage
from pacs_hl7.segments import Segment, decode

_MARKUP = re.compile(
    r"\s*(?:\{\\rtf|%PDF-|JVBERi|data:\w+/|<\?xml|<!doctype|<html)|[^ ]{0,80}\^base64\^", re.IGNORECASE
)
_BASE64_RUN = re.compile(r"(?=[^a-z]*[a-z])(?=[^A-Z]*[A-Z])[A-Za-z0-9+/]{60}")
_BLOCKS = {"paragraph", "item", "tr", "br", "caption"}


def is_document(text: str) -> bool:
    """Some feeds put a document in a field that is typed as text."""
    return bool(_MARKUP.match(text) or _BASE64_RUN.match(text))


def embedded_text(obx: Segment) -> str | None:
    """The text of an ED value, or None if it is another kind of document."""
    _, kind, subtype, coding, data = (obx.raw(5).split(obx.encoding.component, 4) + [""] * 4)[:5]
    media = f"{kind}/{subtype}".lower()
    if not re.search(r"xml|cda|plain|^text/(?:txt|text)?$", media):
        return None
    if coding.lower() == "base64":
        try:
            content = base64.b64decode(data)
        except ValueError as error:
            raise UnreadableMessage("an embedded document is not valid Base64") from error
        if re.search("xml|cda", media):
            return _cda_text(content)
        text = decode(content, obx.encoding.charset)
    else:
        text = obx.encoding.text(data)
    if re.search("xml|cda", media):
        return _cda_text(text)
    return None if is_document(text) or coding.lower() == "hex" else text


def _cda_text(document: str | bytes) -> str | None:
    """The narrative of each section, under its title."""
    try:
        root = ElementTree.fromstring(document.strip())
    except (ElementTree.ParseError, ValueError, LookupError):
        return None
    lines = []
    for section in root.iterfind(".//{*}section"):
        if title := section.findtext("{*}title", "").strip(": \n"):
            lines.append(f"{title}:")
        for narrative in section.iterfind("{*}text"):
            for element in narrative.iter():
                tag = element.tag.rpartition("}")[2]
                gap = "\n" if tag in _BLOCKS else " " if tag in ("td", "th") else ""
                element.tail = gap + (element.tail or "")
            lines.append("".join(narrative.itertext()).strip())
    return "\n".join(lines) or None
