"""Which patient and which study a message is about."""

import re

from pacs_hl7.messages import Exam, Patient, PatientId
from pacs_hl7.profile import Profile
from pacs_hl7.segments import Group, Segment, first_date, locate

# IHE's places, then the filler's and the placer's order numbers, which Epic-style feeds use.
_ACCESSION = ("OBR-18", "OBR-3", "ORC-3", "OBR-2", "ORC-2")
# In a report these hold the time of the order or of the signature, so only an order's are read.
_SCHEDULED = ("OBR-36", "TQ1-7", "OBR-27.4", "ORC-7.4")
_NOT_PATIENT_IDS = {"AN", "VN", "SS", "DL"}  # account, visit, social security, driver's licence
_UID = re.compile(r"(?=.{5,64}$)[0-2](?:\.[0-9]+)+")
_STUDY_UID_CODES = {"113014", "110180", "DICOM STUDY", "STUDY INSTANCE UID", "STUDYINSTANCEUID", "STUDY UID"}
_MODALITIES = {
    **{code: code for code in ("CR", "CT", "DX", "MG", "MR", "NM", "OT", "PT", "RF", "US", "XA")},
    **dict.fromkeys(("MRI", "MRA", "NMR", "磁共振"), "MR"),
    **{"CTA": "CT", "PET": "PT", "XR": "DX", "NMS": "NM", "RUS": "US"},
}
_MODALITY_WORD = re.compile(r"(?<![A-Z])(?:MR[IA]?|CTA?|PET|XR)(?![A-Z])|磁共振")


def read_ids(group: Group, positions: tuple[str, ...], profile: Profile) -> tuple[PatientId, ...]:
    found = []
    for name, field, component in map(locate, positions):
        for segment in group.named(name):
            for repeat in segment.repeats(field):
                value, _, _, authority, kind = (repeat[component - 1 :] + [""] * 5)[:5]
                issuer = next(filter(None, segment.parts(authority)[:2]), "")
                if (value := segment.plain(value)) and kind not in _NOT_PATIENT_IDS:
                    found.append(PatientId(value, profile.issuers.get(issuer, issuer)))
    # Feeds repeat an ID in PID-2 without its issuer. That copy would match any issuer's patient.
    issued = {each.value for each in found if each.issuer}
    return tuple(each for each in dict.fromkeys(found) if each.issuer or each.value not in issued)


def read_exam(group: Group, profile: Profile, *, scheduled: bool = False) -> Exam:
    sex = group.first("PID-8").upper()[:1]
    patient = Patient(
        ids=read_ids(group, profile.patient_id, profile),
        name="^".join(group.first(f"PID-5.{part}") for part in (1, 2, 3)).rstrip("^"),
        birth_date=first_date(group.values("PID-7")),
        sex=sex if sex in ("F", "M", "O") else "",
    )
    description = _description(group)
    return Exam(
        patient=patient,
        accessions=_accessions(group, profile),
        study_uid=_study_uid(group, profile),
        exam_date=first_date(group.values(*profile.exam_date, *(_SCHEDULED if scheduled else ()))),
        modality=_modality(group, description),
        description=description,
    )


def _description(group: Group) -> str:
    """Read whole, since names such as HEAD & NECK come unescaped."""
    names = (
        obr.plain(code[part])
        for field, part in ((4, 1), (4, 4), (44, 1), (4, 0))
        for obr in group.named("OBR")
        for code in obr.repeats(field)
        if part < len(code)
    )
    return next(filter(None, names), "")


def _accessions(group: Group, profile: Profile) -> tuple[str, ...]:
    if profile.accession:
        return tuple(group.values(*profile.accession))
    values = group.values(*_ACCESSION) or group.values("TXA-15", "TXA-14")
    numbers = [value for value in values if _may_be_accession(value)]
    # Where OBR-18 names a room or a scanner (CT2), the order numbers are likelier.
    numbers.sort(key=lambda value: len(value) < 4)
    return tuple(dict.fromkeys(group.values("IPC-1") + numbers))


def _may_be_accession(value: str) -> bool:
    """Not a word such as CHEST, a phrase, or a placeholder of zeros."""
    return " " not in value and bool(re.search(r"[1-9]|^(?i:acc)(?:[^a-zA-Z]|[0-9]|ession)", value))


def names_study(obx: Segment) -> bool:
    if obx.raw(5)[1:2] != "." or not _UID.fullmatch(obx.get(5)):
        return False
    return bool({obx.get(3).upper(), obx.get(3, 2).upper()} & _STUDY_UID_CODES)


def _study_uid(group: Group, profile: Profile) -> str:
    """Empty where the message names several studies: one may be the prior that the report compares with."""
    uids = set(filter(_UID.fullmatch, group.values(*profile.study_uid)))
    uids = uids or {obx.get(5) for obx in group.named("OBX") if names_study(obx)}
    return uids.pop() if len(uids) == 1 else ""


def _modality(group: Group, description: str) -> str:
    codes = [code.upper() for code in group.values("IPC-5", "OBR-24")] + _MODALITY_WORD.findall(description.upper())
    return next((_MODALITIES[code] for code in codes if code in _MODALITIES), "")
