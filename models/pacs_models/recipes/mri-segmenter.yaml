description: Whole-tumour segmentation in the design of nnU-Net, at its size and length. Needs a GPU.
architecture: segmenter
network: {roles: [t1, t1c, t2, flair], contrast_dropout: 0.3, spacing: 1, crop: [176, 208, 176]}
training:
  epochs: 1000
  max_steps: 250000
  batch_size: 2
  optimiser: sgd
  learning_rate: 1.0e-2
  betas: [0.99, 0]
  weight_decay: 3.0e-5
  schedule: polynomial
  clip_norm: 12
  validate_every: 10
split: {validation: 0.1}
