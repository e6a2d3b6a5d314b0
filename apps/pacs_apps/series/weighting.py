"""What one stack of images shows, from its own header: parameters first, then the description."""

from dataclasses import dataclass

from pacs_apps.series.acquisition import Acquisition
from pacs_apps.series.folder import Series
from pacs_apps.series.stacks import Stack
from pacs_apps.series.vocabulary import says, unusable
from pacs_models.roles import Role

_IMAGE_TYPES = {
    "a localiser": {"LOCALIZER", "SCOUT"},
    "a projection or rendering": {
        "MIP",
        "MAX_IP",
        "MIN_IP",
        "MINIP",
        "MNIP",
        "CSA MIP",
        "PROJECTION IMAGE",
        "PJN",
        "VRT",
    },
    "a subtraction": {"SUB", "SUBTRACTION"},
    "a screenshot or document": {"SCREEN SAVE", "SCREENSHOT"},
    "perfusion": {"PERFUSION", "ASL"},
    "an exponential ADC": {"EADC", "EXP", "ATTNTD_EXP"},
    "a diffusion map other than the ADC": {"FA", "DIFFUSION_ANISO", "TENSOR"},
    "a mask or map": {"T1 MAP", "T2 MAP", "T1_MAP", "T2_MAP", "FIELD_MAP", "B0 MAP"},
    "a phase image": {"P", "PHASE", "PHASE MAP", "I", "IMAGINARY"},
    "a fat or opposed-phase image": {"F", "FAT", "OP", "OPP_PHASE", "OUT_OF_PHASE"},
}
_REAL_PART = {"R", "REAL"}


@dataclass(frozen=True)
class Verdict:
    role: Role | None
    reason: str


def name_of(shared: Acquisition) -> str:
    """An MR's protocol names one series; a CT's names the whole exam."""
    return shared.description or (shared.protocol if shared.modality == "MR" else "")


def ruled_out(shared: Acquisition) -> Verdict | None:
    for kind, terms in _IMAGE_TYPES.items():
        if terms & shared.image_type:
            return Verdict(None, f"{kind}, by its image type")
    named = unusable(name_of(shared), shared.modality)
    # A tensor series' maps all carry its name; their image type tells them apart.
    if named and not ("ADC" in shared.image_type and named == "a diffusion map other than the ADC"):
        return Verdict(None, f"{named}, by its description")
    return None


def weighting(shared: Acquisition) -> Verdict:
    """The role of an MR stack, with `t1` for any T1: contrast is judged across the study."""
    if excluded := ruled_out(shared):
        return excluded
    name = name_of(shared)
    if "ADC" in shared.image_type:
        return Verdict("adc", "an ADC map, by its image type")
    if says(name, "adc"):
        # "DWI with ADC" also names the images from which the map was computed.
        acquired = "ORIGINAL" in shared.image_type and "EP" in shared.sequence
        if "TRACEW" in shared.image_type or (acquired and says(name, "diffusion", apart_from="adc")):
            return Verdict(None, "diffusion-weighted, not the ADC map")
        return Verdict("adc", "an ADC map, by its description")
    if says(name, "diffusion") or "DIFFUSION" in shared.image_type or shared.b_value >= 50:
        return Verdict(None, "diffusion-weighted, not the ADC map")
    if "EP" in shared.sequence and "SE" not in shared.sequence and not says(name, "flair"):
        return Verdict(None, "an echo-planar sequence")
    if {"ANGIO", "FLOW_ENCODED"} & shared.image_type:
        return Verdict(None, "an MR angiogram, by its image type")
    named = by_name(name)
    return _by_parameters(shared, named.role) or named


def by_name(name: str) -> Verdict:
    t1, t2 = says(name, "t1"), says(name, "t2")
    if says(name, "flair") and (t2 or not t1):
        return Verdict("flair", "FLAIR, by its description")
    if t1 and not t2:
        return Verdict("t1", "T1, by its description")
    if t2 and says(name, "gradient_echo"):
        return Verdict(None, "T2*, by its description")
    if t2 and not t1:
        return Verdict("t2", "T2, by its description")
    return Verdict(None, "neither its parameters nor its description show a T1, T2, FLAIR or ADC")


def _by_parameters(shared: Acquisition, named: Role | None) -> Verdict | None:
    repetition, echo, inversion = shared.repetition, shared.echo, shared.inversion
    if not repetition or not echo:
        return None
    times = f"TR {round(repetition, 1):g}, TE {round(echo, 1):g}"
    times += f", TI {inversion:.0f} ms" if inversion else " ms"

    def found(role: Role | None, what: str) -> Verdict:
        return Verdict(role, f"{what} ({times})")

    if "EP" in shared.sequence and named is None:
        return Verdict(None, "an echo-planar sequence")
    if ("GR" in shared.sequence and "SE" not in shared.sequence) or repetition < 100:
        if echo >= 12:
            return found(None, "a T2* gradient echo")
        if named == "t1" or inversion >= 300 or "IR" in shared.sequence:
            return found("t1", "T1")
        # Angiograms and steady-state sequences have short times too, with a longer TR or a larger flip angle.
        if named is None and repetition < 15 and shared.flip <= 20:
            return found("t1", "T1")
        return found(None, "a gradient echo that is not known to be T1-weighted")
    if inversion >= 1400 and echo >= 60:
        return found("flair", "FLAIR")
    if 0 < inversion < 350 and "IR" in shared.sequence:
        return found(None, "STIR")
    if echo < 45:
        if repetition < 1000 or inversion >= 350 or (named == "t1" and "IR" in shared.sequence):
            return found("t1", "T1")
        return None if named == "t1" else found(None, "proton density")
    if echo >= 60 and repetition >= 1000:
        if named == "flair":  # Some 3D sequences record no inversion time.
            return found("flair", "FLAIR, by its description")
        if inversion >= 350 or "IR" in shared.sequence:
            return None if named else found(None, "an inversion recovery that is not known to be FLAIR")
        return found("t2", "T2")
    return None


def stack_for(series: Series, role: Role | None) -> Stack | None:
    """The one of a series' stacks that stands for it in a role, or with no role."""
    family = "t1" if role == "t1c" else role
    in_plane = {stack.plane: 0 for stack in series.stacks}
    for stack in series.stacks:
        in_plane[stack.plane] += len(stack.frames)

    def rank(stack: Stack) -> tuple[float, ...]:
        shared = stack.acquisition
        return (
            -in_plane[stack.plane],
            shared.modality == "MR" and family is not None and weighting(shared).role != family,
            ruled_out(shared) is not None,
            bool(_REAL_PART & shared.image_type),
            shared.b_value,
            abs(shared.echo - 100) if role == "t2" else shared.echo,
            -stack.phase if role == "t1c" else stack.phase,  # Enhancement builds up; a CTA's first pass is arterial.
        )

    return min(series.stacks, key=rank, default=None)
