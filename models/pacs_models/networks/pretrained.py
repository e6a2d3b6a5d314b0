"""Models from the Hugging Face hub or a folder, and their offline copies in a model folder."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.initialization import no_init_weights
from transformers.utils import logging

from pacs_models.errors import InputError

logging.set_verbosity_error()
logging.disable_progress_bar()
# cuDNN compiles its attention afresh for each length of text, which costs more than it saves.
torch.backends.cuda.enable_cudnn_sdp(False)


def fetch(loader: Any, base: str | Path, **options: Any) -> Any:
    """`loader.from_pretrained`, which runs no code of the model's own."""
    try:
        return loader.from_pretrained(base, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"Cannot load '{base}'. Name another model or a folder with network.base. {cause}") from error


def text_encoder(base: str, saved: Path | None) -> tuple[Any, Any]:
    """An encoder and its tokenizer: pretrained, or from what `save_text_encoder` wrote and awaiting its weights."""
    if saved:
        with no_init_weights():
            encoder = AutoModel.from_config(fetch(AutoConfig, saved, local_files_only=True), dtype=torch.float32)
    else:
        encoder = fetch(AutoModel, base, dtype=torch.float32)
    if hasattr(encoder, "pooler"):
        encoder.pooler = None
    return encoder, fetch(AutoTokenizer, saved or base, local_files_only=bool(saved))


def first_tokens(tokenizer: Any, text: str, count: int) -> str:
    """The start of the text that fits in so many tokens."""
    offsets = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
    return text if len(offsets) <= count else text[: offsets[count - 1][1]]


def save_text_encoder(encoder: Any, tokenizer: Any, folder: Path) -> None:
    encoder.config.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
