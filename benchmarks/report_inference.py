"""Encoder inference on the CPU beside stock transformers: the same weights and tokens, one report at a time.

Fine-tuning RoBERTa needs a GPU, so by default the encoder is the pretrained one, under a head fitted for IDH on the
training rows of glioma.csv. `--model` takes a fine-tuned model folder instead. AUC is on the other rows.

    PACS_BRIDGE_DATA=... python benchmarks/report_inference.py [--model FOLDER] [--float32]
"""

import argparse
import copy
import os
import statistics
import time
from pathlib import Path

import torch
from sklearn.linear_model import LogisticRegression

from pacs_models.dataset import read_dataset
from pacs_models.evaluation.metrics import auc
from pacs_models.model import load_model
from pacs_models.networks.fast_linear import has_bfloat16, speed_up
from pacs_models.networks.report_transformer import ReportTransformer, TransformerOptions
from pacs_models.splits import split
from pacs_models.tasks import load_task


def fit_head(network, samples, labels):
    batches = (network.collate([network.encode(sample)]) for sample in samples)
    states = torch.stack([network.encoder(one["tokens"], one["attended"]).last_hidden_state[0, 0] for one in batches])
    centre, spread = states.mean(0), states.var(0).sum().sqrt()
    regression = LogisticRegression(C=10, max_iter=1000).fit((states - centre) / spread, labels)
    network.head.weight.copy_(torch.from_numpy(regression.coef_) / spread)
    network.head.bias.copy_(regression.intercept_[0] - network.head.weight @ centre)


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--base", default="FacebookAI/roberta-base")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--float32", action="store_true", help="As on a CPU that has no bfloat16.")
    parser.add_argument("--reports", type=int, help="Stop after so many held-out reports, for the timing alone.")
    arguments = parser.parse_args()
    dataset, task = read_dataset(Path(os.environ["PACS_BRIDGE_DATA"]) / "reports/glioma.csv"), load_task("idh")
    labels = dict(zip((row.id for row in dataset.rows), dataset.labels(task), strict=True))
    rows = split(row for row in dataset.rows if labels[row.id] is not None)
    held_out = (rows.validation + rows.test)[: arguments.reports]
    if arguments.model:
        stock = load_model(arguments.model, fast=False).network
    else:
        stock = ReportTransformer(TransformerOptions(base=arguments.base), [task]).eval()
    ours, bfloat16 = copy.deepcopy(stock), has_bfloat16() and not arguments.float32
    speed_up(ours.encoder, bfloat16)
    if not arguments.model and not arguments.reports:
        fit_head(ours, [dataset.sample(row) for row in rows.train], [labels[row.id] for row in rows.train])

    logits, seconds = {"stock": [], "ours": []}, {"stock": [], "ours": []}
    for row in held_out:
        batch = ours.collate([ours.encode(dataset.sample(row))])
        for name, encoder in (("stock", stock.encoder), ("ours", ours.encoder)):
            start = time.perf_counter()
            state = encoder(input_ids=batch["tokens"], attention_mask=batch["attended"]).last_hidden_state[0, 0]
            logits[name].append(float(ours.head(state)[0]))
            seconds[name].append(time.perf_counter() - start)
    slow, fast = map(statistics.median, seconds.values())
    print(f"{len(held_out)} reports, {torch.get_num_threads()} threads, {'bfloat16' if bfloat16 else 'float32'}")
    print(f"median: stock {slow:.3f} s, ours {fast:.3f} s, {slow / fast:.2f}×")
    if not arguments.reports:
        areas = {name: auc([labels[row.id] for row in held_out], values) for name, values in logits.items()}
        print(f"AUC: stock {areas['stock']:.4f}, ours {areas['ours']:.4f}, {areas['ours'] - areas['stock']:+.4f}")
    explained = []
    for row in held_out[:5]:
        start = time.perf_counter()
        ours.sentence_weights(dataset.sample(row))
        explained.append(time.perf_counter() - start)
    print(f"median for the evidence: {statistics.median(explained):.2f} s")


if __name__ == "__main__":
    main()
