"""Batches of tokens in which a text's padding follows from its own length alone.

Padding changes the order of sums, and bfloat16 magnifies that. So a text gets the same answer in any company.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

STEP = 8  # tokens


def _padded_length(length: int) -> int:
    return length + -length % STEP


def by_padded_length(lengths: Sequence[int], size: int) -> Iterator[list[int]]:
    """The indices of each batch."""
    groups = defaultdict(list)
    for index, length in enumerate(lengths):
        groups[_padded_length(length)].append(index)
    return (group[start : start + size] for group in groups.values() for start in range(0, len(group), size))


def padded(texts: Sequence[list[int]]) -> tuple[Tensor, Tensor]:
    """Token numbers, and the attention mask."""
    lengths = [len(tokens) for tokens in texts]
    length = _padded_length(max(lengths))
    numbers = torch.tensor([tokens + [0] * (length - len(tokens)) for tokens in texts])
    return numbers, (torch.arange(length) < torch.tensor(lengths)[:, None]).long()
