"""A sample as it would be had a contrast not been acquired."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from pacs_models.dataset import Dataset, Row
from pacs_models.errors import InputError
from pacs_models.roles import Role
from pacs_models.sample import Sample
from pacs_models.text.phrases import plain
from pacs_models.text.sections import passages

# How reports speak of each contrast, or of what it alone shows.
WORDS: dict[Role, str] = {
    "t1": r"(?<![a-z0-9])t1(?:wi?|s)?(?![a-z0-9]| ?\+ ?c)",
    "t1c": r"enhanc|(?:post|after|with)[- ]?(?:contrast|gad)|gadolin|contrast uptake"
    r"|t1(?:wi?)? ?\+? ?(?:ce?|gd)(?![a-z])|强化|增强|造影剂|对比剂",
    "t2": r"(?<![a-z0-9])t2(?:wi?|s)?(?![a-z0-9*])",
    "flair": r"flair|fluid[- ]attenuat|水抑制|压水|黑水|液体衰减",
    "adc": r"(?<![a-z])(?:adc|dwi)(?![a-z])|diffusi(?:on|vity)|[弥扩]散(?:加权|成像|系数|.{0,5}受限)",
}


def parse_contrasts(given: str) -> tuple[Role, ...]:
    """As in `flair` or `flair,adc`."""
    names = set(re.split(r"[\s,+]+", given.strip().lower()))
    if not names <= set(WORDS):
        raise InputError(f"Cannot remove '{given}': the contrasts are {', '.join(WORDS)}.")
    return tuple(role for role in WORDS if role in names)


def without(sample: Sample, roles: Collection[Role]) -> Sample:
    """It loses those volumes, and each sentence of its findings and impression that speaks of them."""
    if not roles:
        return sample
    text, images = sample.text, sample.images
    if text:
        words = re.compile("|".join(WORDS[role] for role in roles), re.IGNORECASE)
        for passage in reversed(passages(text)):
            if passage.section in ("findings", "impression") and words.search(plain(passage.text)):
                text = text[: passage.start] + text[passage.end :]
    if images:
        images = replace(images, volumes={role: image for role, image in images.volumes.items() if role not in roles})
    return replace(sample, text=text, images=images)


@dataclass(frozen=True)
class Without(Dataset):
    """A dataset whose samples have lost these contrasts."""

    removed: Collection[Role] = ()

    def sample(self, row: Row, roles: Sequence[Role] = ()) -> Sample:
        return without(super().sample(row, roles), self.removed)
