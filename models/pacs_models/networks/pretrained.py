"""Models from the Hugging Face hub or a folder, and their offline copies in a model folder."""

from pathlib import Path
from typing import Any

import torch
from huggingface_hub import try_to_load_from_cache
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.initialization import no_init_weights
from transformers.utils import logging

from pacs_models.errors import InputError

TOKENIZER_SETTINGS = "tokenizer_config.json"

logging.set_verbosity_error()
logging.disable_progress_bar()
# cuDNN compiles its attention afresh for each length of text, which costs more than it saves.
torch.backends.cuda.enable_cudnn_sdp(False)


def fetch(loader: Any, base: str | Path, **options: Any) -> Any:
    """`loader.from_pretrained`, which runs no code of the model's own."""
    try:
        load = whole_tokenizer if loader is AutoTokenizer else loader.from_pretrained
        return load(base, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        advice = "Restore that folder." if options.get("local_files_only") else "Name another with network.base."
        raise InputError(f"Cannot load '{base}'. {advice} {cause}") from error


def whole_tokenizer(base: str | Path, **options: Any) -> Any:
    """Where a file is missing, transformers guesses the letter case, or gives a tokenizer that knows no word."""
    if Path(base).is_dir() and not (Path(base) / TOKENIZER_SETTINGS).is_file():
        raise ValueError(f"It has no {TOKENIZER_SETTINGS}.")
    tokenizer: Any = AutoTokenizer.from_pretrained(base, **options)
    if tokenizer.get_vocab().keys() <= {*tokenizer.all_special_tokens, *tokenizer.added_tokens_encoder}:
        raise ValueError("Its tokenizer has no vocabulary: a file is missing.")
    return tokenizer


def downloaded(base: str | Path) -> str | Path:
    """A text model's folder, if it has been downloaded. Given a name, even `local_files_only` calls the hub."""
    found = None if Path(base).is_dir() else try_to_load_from_cache(str(base), TOKENIZER_SETTINGS)
    return Path(found).parent if isinstance(found, str) else base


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
