"""HL7's encoding: bytes to messages, segments, fields and text. Fields are read by position, in every version."""

import functools
import re
from collections.abc import Iterable
from datetime import date, datetime, tzinfo

from pacs_hl7.messages import UnreadableMessage

MAX_SEGMENTS = 100_000

# Table 0211 and its common spellings, without punctuation. Each is read as the superset that senders really use.
CHARSETS = {
    **{f"{prefix}8859{part}": f"iso8859-{part}" for prefix in ("", "ISO") for part in (2, 3, 4, 5, 6, 7, 8, 9, 15)},
    **dict.fromkeys(("8859", "88591", "ISO88591", "ISOIR100", "LATIN1", "WINDOWS1252", "CP1252"), "cp1252"),
    **dict.fromkeys(("UNICODEUTF8", "UTF8", "UNICODE", "ISOIR192"), "utf-8"),
    **dict.fromkeys(("GB180302000", "GB18030", "GBK", "GB2312"), "gb18030"),
    **dict.fromkeys(("ISOIR14", "ISOIR87", "ISOIR159", "ISO2022JP"), "iso2022_jp_ext"),
    "BIG5": "cp950",
    "KSX1001": "cp949",
}

# What may stand between messages: white space, MLLP's block marks, a byte order mark, the end mark of a DOS file.
_PADDING = rb"(?:[\s\x00\x1a\x1c]|\xef\xbb\xbf)*+"
_LEADING_PADDING = re.compile(_PADDING)
_BOUNDARY = re.compile(
    rb"[\r\n\x0b][ \t]{0,40}(?:\xef\xbb\xbf)?(?=(?:MSH|[FB]HS)[^\w\s][^\w\s]{2}|[FB]TS(?:\||\s*+(?:FTS|\Z)))"
)
_HEADER = re.compile(r"MSH([^\w\s])([^\w\s]{2,5}?)\1")
_SIGN_OF_HL7 = re.compile(rb"(?:MSH|[FB]HS)([!-/:-@\[-`{-~])(?:\^|[!-/:-@\[-`{-~]{2,5}?\1)|(?<![^\r\n])(?:PID|OBX)\|")
_TIME = re.compile(r"(\d{4})-?(\d\d)-?(\d\d)(?:[T ]?(\d\d)(?::?(\d\d))?(?::?(\d\d)(\.\d{1,6})?)?)?([+-]\d\d:?\d\d)?")


class Encoding:
    """One message's delimiters and character set."""

    def __init__(self, field: str, others: str, charset: str) -> None:
        self.field, self.charset = field, charset
        self.component, self.repeat, self.escape, self.subcomponent, truncation = [*others, *"^~\\&#"[len(others) :]]
        delimiters = (field, self.component, self.repeat, self.escape, self.subcomponent, truncation)
        self._plain = {**dict(zip("FSRETP", delimiters, strict=True)), "H": "", "N": ""}
        mark = re.escape(self.escape)
        self._sequence = re.compile(
            rf"(?P<hex>(?:{mark}X(?:[0-9A-Fa-f]{{2}})+{mark})+)"
            rf"|{mark}(?P<code>[FSRETPHN]|\.(?:br|BR|sp|ce|fi|nf|in|ti|sk) ?[+-]?\d{{0,3}}){mark}"
        )
        # A line that does not open like a segment is a line break that the sender left in a field.
        self.segment_end = re.compile(rf"\n[ \t]*+(?=[A-Z][A-Z0-9]{{2}}{re.escape(field)})")
        # A bare tilde parts lines, except where it means "about": measuring ~5 mm.
        self._line_end = re.compile(
            r"(?<![ (])~|~(?!\d)|~(?=\d+[.)] )" if self.repeat == "~" else re.escape(self.repeat)
        )

    def unescape(self, value: str) -> str:
        """A backslash that opens no known sequence stays as it is."""
        return self._sequence.sub(self._replace, value) if self.escape in value else value

    def _replace(self, match: re.Match[str]) -> str:
        if match["hex"]:
            return decode(bytes.fromhex(match["hex"].replace(self.escape, "").replace("X", "")), self.charset)
        code = match["code"]
        return self._plain.get(code, "\n" if code[:3].lower() in (".br", ".sp", ".ce") else " ")

    def text(self, value: str) -> str:
        """A text field, whole: reports hold component marks that nobody escaped."""
        if self.repeat in value:
            value = self._line_end.sub("\n", value)
        return "" if value == '""' else self.unescape(value)


class Segment:
    """`fields[n]` is field n as sent. What is absent, or HL7's null, reads as an empty string."""

    __slots__ = ("encoding", "fields", "name")

    def __init__(self, line: str, encoding: Encoding) -> None:
        self.fields = line.split(encoding.field)
        self.name, self.encoding = self.fields[0], encoding
        if self.name == "MSH":
            self.fields.insert(1, encoding.field)

    def raw(self, field: int) -> str:
        return self.fields[field] if field < len(self.fields) else ""

    def get(self, field: int, component: int = 1) -> str:
        """The first subcomponent of a component of the first repeat."""
        if not (raw := self.raw(field)):
            return ""
        parts = raw.partition(self.encoding.repeat)[0].split(self.encoding.component)
        return self.parts(parts[component - 1])[0] if component <= len(parts) else ""

    def repeats(self, field: int) -> list[list[str]]:
        """The components, still escaped, of each repeat."""
        raw = self.raw(field)
        return [each.split(self.encoding.component) for each in raw.split(self.encoding.repeat)] if raw else []

    def parts(self, component: str) -> list[str]:
        return [self.plain(part) for part in component.split(self.encoding.subcomponent)]

    def plain(self, value: str) -> str:
        return "" if value == '""' else self.encoding.unescape(value).strip()


@functools.lru_cache(maxsize=256)
def locate(position: str) -> tuple[str, int, int]:
    """OBR-27.4 is ("OBR", 27, 4)."""
    field, _, component = position[4:].partition(".")
    return position[:3], int(field), int(component or 1)


class Group:
    """Segments that belong together, looked up by position."""

    def __init__(self, segments: Iterable[Segment]) -> None:
        self.segments = list(segments)
        self._named: dict[str, list[Segment]] = {}
        for segment in self.segments:
            self._named.setdefault(segment.name, []).append(segment)

    def named(self, name: str) -> list[Segment]:
        return self._named.get(name, [])

    def values(self, *positions: str) -> list[str]:
        """The distinct values at these positions, in their order."""
        found = (
            each.get(field, component) for name, field, component in map(locate, positions) for each in self.named(name)
        )
        return [value for value in dict.fromkeys(found) if value]

    def first(self, *positions: str) -> str:
        return next(iter(self.values(*positions)), "")


def split_messages(raw: bytes) -> list[bytes]:
    """The messages of a frame or file, without batch envelopes. Whatever else it holds comes as a part too."""
    parts = (_trim(part) for part in _BOUNDARY.split(raw))
    return [part for part in parts if part and not _is_envelope(part)]


def _trim(part: bytes) -> bytes:
    return _LEADING_PADDING.sub(b"", part, count=1).rstrip(b" \t\r\n\x00\x0b\x1a\x1c")


def _is_envelope(part: bytes) -> bool:
    return part[:3] in (b"FHS", b"BHS", b"BTS", b"FTS") and len(part.splitlines()) == 1


def looks_like_hl7(raw: bytes) -> bool:
    """Wherever it starts, even with its header cut off: HL7 taken for text would escape the check of its patient."""
    return _SIGN_OF_HL7.search(raw) is not None


def first_line(message: bytes) -> bytes:
    return message[:4096].replace(b"\n", b"\r").partition(b"\r")[0]


def decode(raw: bytes, charset: str) -> str:
    try:
        return raw.decode(charset)
    except UnicodeError as error:
        raise UnreadableMessage(
            f"the text is not valid {charset}: name its character set in MSH-18, or as `charset` in the RIS profile"
        ) from error


def _encoding_of(message: bytes, default_charset: str) -> Encoding:
    line = first_line(message).decode("latin-1")
    if not (header := _HEADER.match(line)) or len(set(header[1] + header[2])) <= len(header[2]):
        raise UnreadableMessage("it does not begin with an MSH segment in an 8-bit character set or UTF-8")
    # A multi-byte character earlier in the line may hold the field separator's byte, which moves MSH-18 along.
    fields = line.upper().split(header[1])[17:]
    names = [re.sub(r"[^A-Z0-9]", "", name) for field in fields for name in field.split(header[2][1])]
    return _encoding(
        header[1], header[2], next((CHARSETS[name] for name in names if name in CHARSETS), default_charset)
    )


_encoding = functools.lru_cache(maxsize=32)(Encoding)


def read_header(message: bytes, default_charset: str) -> Segment:
    """MSH alone, for answering a message whose text may be unreadable."""
    encoding = _encoding_of(message, default_charset)
    line = first_line(message).decode(encoding.charset, "replace")
    return Segment(re.sub("[\x0b\x1c]", " ", line), encoding)  # Echoed, a block mark would end the answer.


def read_segments(message: bytes, default_charset: str) -> list[Segment]:
    """Decoded before it is split: GBK and ISO 2022 characters contain the bytes of delimiters."""
    encoding = _encoding_of(message, default_charset)
    text = decode(message, encoding.charset).replace("\r\n", "\n").replace("\r", "\n").replace("\x0b", "\n")
    text = text.replace(f"\nADD{encoding.field}", "")  # ADD carries on the segment before it.
    if len(lines := encoding.segment_end.split(text, MAX_SEGMENTS)) > MAX_SEGMENTS:
        raise UnreadableMessage(f"it has more than {MAX_SEGMENTS} segments")
    return [Segment(line.rstrip("\n"), encoding) for line in lines]


def read_time(value: str) -> datetime | None:
    """None for what is no full date, such as a year alone or 00000000. Naive where the sender gave no offset."""
    if not (match := _TIME.match(value)):
        return None
    year, month, day, hour, minute, second, fraction, offset = match.groups("")
    clock = f"{hour or '00'}:{minute or '00'}:{second or '00'}{fraction}"
    try:
        time = datetime.fromisoformat(f"{year}-{month}-{day}T{clock}{offset}")
    except ValueError:
        return None
    return time if 1880 < time.year < 2200 else None


def first_time(values: Iterable[str], zone: tzinfo | None) -> datetime | None:
    if not (time := next(filter(None, map(read_time, values)), None)) or time.tzinfo:
        return time
    return time.replace(tzinfo=zone) if zone else time.astimezone()


def first_date(values: Iterable[str]) -> date | None:
    return next((time.date() for time in map(read_time, values) if time), None)
