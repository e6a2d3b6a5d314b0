description: A small BERT from random weights, for the demo and for tests. It needs no download.
architecture: report-transformer
network: {base: null, max_tokens: 192}
training: {epochs: 12, batch_size: 16, optimiser: adamw, learning_rate: 2.0e-3, schedule: cosine, warmup: 0.1, clip_norm: 1}
