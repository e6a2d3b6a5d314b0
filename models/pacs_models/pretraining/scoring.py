"""What a contrastive stage 1 can do with no labels: score volumes against prompts, and find a volume's report."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import normalize

from pacs_models.dataset import Dataset, Row
from pacs_models.errors import InputError, UnfitInput
from pacs_models.model import load_model
from pacs_models.networks.paired import Contrastive


class Embedder:
    """Unit vectors of volumes and texts, in one space."""

    def __init__(self, folder: Path) -> None:
        network = load_model(folder).network
        if not isinstance(network, Contrastive):
            raise InputError(f"{folder} does not compare images with text: give a stage 1 of lvo, lvo-ssc or lvo-sscm.")
        self.network = network

    @torch.no_grad()
    def volume(self, dataset: Dataset, row: Row) -> Tensor:
        """Raises UnfitInput."""
        network = self.network
        sample = dataset.sample(row, network.roles)
        present = set(sample.images.volumes) if sample.images else set()
        if missing := [role for role in network.roles if role not in {*present, *network.optional_roles}]:
            raise UnfitInput(f"The row has no {', '.join(missing)}.")
        return normalize(network.image_vectors(network.encode(sample)["image"][None].to(network.device)))[0].cpu()

    @torch.no_grad()
    def texts(self, texts: Sequence[str]) -> Tensor:
        reports = (self.network.encode_report(text)[None].to(self.network.device) for text in texts)
        return normalize(torch.cat([self.network.report_vectors(report) for report in reports])).cpu()

    def similarities(self, dataset: Dataset) -> Tensor:
        """[volumes, reports] of all rows, for `recall_at`."""
        volumes = torch.stack([self.volume(dataset, row) for row in dataset.rows])
        return volumes @ self.texts([row.text or "" for row in dataset.rows]).T

    def zero_shot(
        self, dataset: Dataset, positive: Sequence[str], negative: Sequence[str]
    ) -> Iterator[tuple[float | None, str]]:
        """For each row, how much nearer it is to the nearest positive prompt than to the nearest negative one, from
        -2 to 2; or None, and why. It ranks rows, and is no probability."""
        if not (positive and negative):
            raise InputError("Give at least one positive and one negative prompt.")
        for prompt in (*positive, *negative):
            if not self.network.understands(prompt):
                raise InputError(f"The model finds nothing that it knows in the prompt '{prompt[:60]}'.")
        yes, no = self.texts(positive), self.texts(negative)
        for row in dataset.rows:
            try:
                volume = self.volume(dataset, row)
            except UnfitInput as error:
                yield None, str(error)
            else:
                yield float((yes @ volume).max() - (no @ volume).max()), ""
