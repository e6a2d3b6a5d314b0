"""A chat model with LoRA adapters, asked one question for each task.

The answer is decoded under the constraint that it is one of the task's two labels. It is therefore decided at the first
token in which they differ, and the logit is the difference between the log-likelihoods of the two tokens there.
"""

import logging
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from pydantic import Field
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig

from pacs_models.errors import InputError
from pacs_models.networks.base import WEIGHTS, Tensors
from pacs_models.networks.fast_linear import has_bfloat16
from pacs_models.networks.pretrained import fetch, first_tokens
from pacs_models.networks.report import ReportClassifier
from pacs_models.schema import Schema
from pacs_models.tasks import Task

REPORT = "\0"  # marks the report's place in a prompt
PROMPT = (
    "Findings of a radiology report:\n{report}\n\n"
    "You are a radiologist. {premise}From these findings, what is the {title}? "
    "Answer with exactly one of: {positive}, {negative}."
)


class LlmOptions(Schema):
    base: str
    max_tokens: int = Field(256, ge=8)  # of the findings
    rank: int = Field(16, ge=1)
    alpha: int = Field(32, ge=1)
    dropout: float = Field(0.05, ge=0, lt=1)
    qlora: bool = False  # hold the base in 4 bits
    gradient_checkpointing: bool = False


class ReportLlm(ReportClassifier):
    Options = LlmOptions
    batch_size = 1  # Its prompts fill a batch, and padding in 16 bits would make an answer depend on its company.
    answers: Tensor  # [tasks, 2]: the deciding token of the negative and of the positive label

    def __init__(self, options: LlmOptions, tasks: Sequence[Task], folder: Path | None = None) -> None:
        super().__init__(options, tasks, folder)
        _import_bitsandbytes_offline()
        from peft import LoraConfig, get_peft_model

        self.origin = folder / "base" if folder else options.base
        self.tokenizer = fetch(AutoTokenizer, self.origin, local_files_only=bool(folder))
        if not self.tokenizer.chat_template:
            raise InputError(f"'{options.base}' is not a chat model: its tokenizer has no chat template.")
        self.llm = fetch(AutoModelForCausalLM, self.origin, local_files_only=bool(folder), **_precision(options.qlora))
        if options.gradient_checkpointing:
            self.llm.gradient_checkpointing_enable({"use_reentrant": False})
        lora = LoraConfig(
            r=options.rank, lora_alpha=options.alpha, lora_dropout=options.dropout, target_modules="all-linear"
        )
        get_peft_model(self.llm, lora)  # It adds the adapters in place, and freezes the rest.
        prompts = [self._prompt(task) for task in tasks]
        self.frames = [(before, after) for before, after, _ in prompts]
        self.register_buffer("answers", torch.tensor([answer for _, _, answer in prompts]), persistent=False)

    def _tokens(self, text: str, **options: bool) -> list[int]:
        return list(self.tokenizer(text, add_special_tokens=False, **options)["input_ids"])

    def _prompt(self, task: Task) -> tuple[list[int], list[int], tuple[int, int]]:
        """The tokens before the report, those after it up to the deciding one, and the two that may follow."""
        question = PROMPT.format(
            report=REPORT,
            premise=f"{task.premise}: " if task.premise else "",
            title=task.title,
            positive=task.positive.label,
            negative=task.negative.label,
        )
        # Some templates print today's date, which would change the answer from one day to the next.
        chat = self.tokenizer.apply_chat_template(
            [{"role": "user", "content": question}],
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
            date_string="26 Jul 2024",
        )
        before, after = chat.split(REPORT)
        no, yes = (self._tokens(f"{after}{outcome.label}\n") for outcome in (task.negative, task.positive))
        at = next((at for at, pair in enumerate(zip(no, yes, strict=False)) if pair[0] != pair[1]), None)
        if at is None:
            raise InputError(f"The two labels of {task.name} are the same to this model.")
        return self._tokens(before), yes[:at], (no[at], yes[at])

    def part_read(self, findings: str) -> str:
        return first_tokens(self.tokenizer, findings, self.options.max_tokens)

    def encode_texts(self, findings: Sequence[str]) -> list[Tensors]:
        return [self._prompts(one) for one in findings]

    def _prompts(self, findings: str) -> Tensors:
        # A report that spells one of the chat's control tokens stays text.
        report = self._tokens(findings, split_special_tokens=True)[: self.options.max_tokens]
        prompts = [torch.tensor(before + report + after) for before, after in self.frames]
        return {"tokens": pad_sequence(prompts), "lengths": torch.tensor([len(prompt) for prompt in prompts])}

    def _last_states(self, batch: Tensors, asked: Tensor) -> Tensor:
        """Of the [samples, tasks] that are asked. Padding follows the prompt, where a causal model never looks."""
        tokens, lengths = batch["tokens"].transpose(1, 2)[asked], batch["lengths"][asked]
        states: Tensor = self.llm.base_model(input_ids=tokens, use_cache=False).last_hidden_state
        return states[torch.arange(len(tokens)), lengths - 1]

    def forward(self, batch: Tensors) -> Tensors:
        states = self._last_states(batch, batch["lengths"] > 0).reshape(*batch["lengths"].shape, -1)
        # In float32: the output layer's own logits, in bfloat16, come in steps of an eighth.
        no, yes = self.llm.get_output_embeddings().weight[self.answers].float().unbind(1)
        return {"logits": (states.float() * (yes - no)).sum(-1)}

    def loss(self, batch: Tensors, phase: str) -> Tensor:
        """The language-model loss of the deciding token, for each task whose label is known."""
        labels = batch["labels"]
        known = ~labels.isnan()
        targets = torch.where(labels == 1, self.answers[:, 1], self.answers[:, 0])[known]
        logits = self.llm.get_output_embeddings()(self._last_states(batch, known))
        return cross_entropy(logits.float(), targets, reduction="sum") / labels.numel()

    def _adapters(self) -> Tensors:
        return {name: tensor for name, tensor in self.state_dict().items() if ".lora_" in name}

    def save(self, folder: Path) -> None:
        """The adapters, and the base as it was published."""
        save_file(self._adapters(), folder / WEIGHTS)
        fetch(AutoModelForCausalLM, self.origin, dtype="auto").save_pretrained(folder / "base")
        self.tokenizer.save_pretrained(folder / "base")

    def load(self, folder: Path) -> None:
        stored = load_file(folder / WEIGHTS)
        for name, tensor in self._adapters().items():
            tensor.copy_(stored[name])


def _import_bitsandbytes_offline() -> None:
    """Where it is installed peft imports it, and on import it would ask the hub for native code."""
    if find_spec("bitsandbytes") and find_spec("kernels"):
        logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)
        with patch("kernels.get_kernel", side_effect=ImportError):
            import_module("bitsandbytes")


def _precision(qlora: bool) -> dict[str, Any]:
    gpu = torch.cuda.is_available()
    bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False) if gpu else has_bfloat16()
    dtype = torch.bfloat16 if bfloat16 else torch.float16 if gpu else torch.float32
    if not qlora:
        return {"dtype": dtype}
    if not find_spec("bitsandbytes"):
        raise InputError("QLoRA needs bitsandbytes: pip install 'pacs-bridge[qlora]'.")
    four_bits = BitsAndBytesConfig(
        load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_use_double_quant=True, bnb_4bit_compute_dtype=dtype
    )
    device = torch.cuda.current_device() if gpu else "cpu"
    return {"dtype": dtype, "quantization_config": four_bits, "device_map": {"": device}}
