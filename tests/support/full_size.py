"""The built-in recipes at their own size, offline: each pretrained model is stood in for by random weights."""

import functools

import torch
import transformers as hub

from pacs_models.recipes import load_recipe
from tests.support import spans
from tests.support.models import _scratch
from tests.support.pretrained import CHAT, _tokenizer

hub.logging.disable_progress_bar()

_LLAMA = {"hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32, "num_key_value_heads": 8}
_MINILM = {"hidden_size": 384, "intermediate_size": 1536, "vocab_size": 250037}
_CONFIGS = {  # The classes' defaults are the published sizes.
    "report": (hub.AutoModel, hub.BertConfig(**_MINILM)),
    "report-roberta": (hub.AutoModel, hub.RobertaConfig(max_position_embeddings=514, type_vocab_size=1)),
    "report-roberta-zh": (hub.AutoModel, hub.BertConfig(vocab_size=21128)),
    "report-llm": (hub.AutoModelForCausalLM, hub.LlamaConfig(vocab_size=128256, **_LLAMA)),
    "mri-vit": (hub.AutoModel, hub.ViTConfig()),
    "mri-swin": (hub.AutoModel, hub.Swinv2Config(image_size=256, window_size=8)),
    "mri-pgan": (hub.AutoModel, hub.ResNetConfig()),
    "clip-text": (hub.AutoModel, hub.DistilBertConfig()),
    "concept-qa": (hub.AutoModelForQuestionAnswering, hub.DistilBertConfig(vocab_size=28996)),
}


@functools.cache
def stand_in(name):
    """A folder for `network.base`."""
    folder, (loader, config) = _scratch(), _CONFIGS[name]
    torch.manual_seed(0)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        model = loader.from_config(config, dtype=torch.bfloat16 if name == "report-llm" else torch.float32)
    for key, tensor in model.named_parameters():
        if key.endswith(".bias"):  # With none, a blank patch has no direction for Swin's cosine attention.
            torch.nn.init.normal_(tensor, std=0.02)
    model.save_pretrained(folder)
    _tokenizer([rows[0]["text"] for rows in spans.sentences(40, 0)], chat_template=CHAT).save_pretrained(folder)
    return str(folder)


def full_size(name, changes):
    stage1 = load_recipe(name).stage1
    if stage1 and stage1.architecture in _CONFIGS:
        changes = changes | {"stage1.network.base": stand_in(stage1.architecture)}
    if like := next((key for key in (name, name.removesuffix("-small")) if key in _CONFIGS), None):
        changes = changes | {"network.base": stand_in(like)}
    return load_recipe(name, changes)


def kind_and_tasks(name):
    """The cohort that the recipe learns from, and what it is asked."""
    if name.startswith("lvo"):
        return "cta", ["lvo"]
    if name.startswith("report"):
        return "reports", ["idh", "grade"]
    return "mri", [] if name.startswith(("mri-segmenter", "mri-pgan")) else ["idh"]
