description: mri-segmenter at 2 mm with a small network, which trains on a CPU in a quarter of an hour.
extends: mri-segmenter
# Instance norm would stretch a small patch of healthy brain until something in it stood out.
network: {spacing: 2, filters: [16, 32, 64, 96], patch: 40, norm: batch, overlap: 0.25, contrast_dropout: 0.4}
training:
  epochs: 1600
  max_steps: 1600
  batch_size: 4
  optimiser: adamw
  learning_rate: 4.0e-3
  betas: [0.9, 0.99]
  weight_decay: 1.0e-2
  warmup: 0.03
  validate_every: 50
