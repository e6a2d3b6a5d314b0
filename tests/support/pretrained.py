"""Stand-ins for hub models: the same classes and file formats, tiny, with random weights."""

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers
from transformers import BertConfig, BertModel, LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

from pacs_models.tables import read_table
from tests.support.models import cohort

CHAT = "{% for message in messages %}<s> {{ message.content }} </s>{% endfor %}<s>\n"


def _tokenizer(more_texts=(), **options):
    tokenizer = Tokenizer(models.WordLevel(unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    texts = [row["text"] for row in read_table(cohort("reports", 240)).rows] + ["mutant wildtype high low IDH WHO"]
    tokenizer.train_from_iterator(
        [*texts, *more_texts], trainers.WordLevelTrainer(special_tokens=["<pad>", "<unk>", "<s>", "</s>"])
    )
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 2)])
    special = {"pad_token": "<pad>", "unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special, **options)


def _save(folder, model_class, config_class, tokenizer, width, **options):
    torch.manual_seed(0)
    sizes = {"hidden_size": width, "intermediate_size": width, "num_hidden_layers": 1, "num_attention_heads": 2}
    model_class(config_class(vocab_size=len(tokenizer), **sizes, **options)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def tiny_encoder(folder, width=32):
    return _save(folder, BertModel, BertConfig, _tokenizer(), width)


def tiny_chat_model(folder):
    return _save(folder, LlamaForCausalLM, LlamaConfig, _tokenizer(chat_template=CHAT), 64, initializer_range=0.1)
