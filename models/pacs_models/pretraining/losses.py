"""Contrastive losses over a batch of matching image and report vectors, and how well such vectors retrieve."""

import torch
from torch import Tensor, distributed
from torch.nn.functional import cross_entropy, normalize


def soft_clip_loss(images: Tensor, reports: Tensor, temperature: float = 1.0) -> Tensor:
    """The CTA paper's: pairs that resemble each other share the target. The mean of both directions."""
    logits = images @ reports.T / temperature
    targets = ((images @ images.T + reports @ reports.T) / 2 * temperature).softmax(1)
    return (cross_entropy(logits, targets) + cross_entropy(logits.T, targets)) / 2


def info_nce_loss(images: Tensor, reports: Tensor, temperature: Tensor | float) -> Tensor:
    """CLIP's own: cosine similarities, and only the matching pair is right."""
    logits = normalize(images) @ normalize(reports).T / temperature
    matching = torch.arange(len(logits), device=logits.device)
    return (cross_entropy(logits, matching) + cross_entropy(logits.T, matching)) / 2


def joint_batch(share: Tensor) -> Tensor:
    """The rows of every process, so that each sees all the negatives.

    Each process works out the whole loss but can follow it back through its own rows only, and the loop then takes
    the mean of the gradients where their sum is wanted. So the gradient of the own rows is multiplied to match.
    """
    if not distributed.is_initialized():
        return share
    processes = distributed.get_world_size()
    shares = [torch.empty_like(share) for _ in range(processes)]
    distributed.all_gather(shares, share.detach().contiguous())
    shares[distributed.get_rank()] = share.detach() + processes * (share - share.detach())
    return torch.cat(shares)


def recall_at(similarities: Tensor, k: int) -> float:
    """The share of rows whose match, on the diagonal, is among their k nearest. Chance is k / columns.

    Many reports say the same, so ties count as they would fall on average.
    """
    own = similarities.diagonal()[:, None]
    tied = torch.isclose(similarities, own)
    ahead = ((similarities > own) & ~tied).sum(1)
    return float(((k - ahead) / tied.sum(1).clamp(min=1)).clamp(0, 1).mean())
