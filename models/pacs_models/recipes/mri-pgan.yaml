description: pGAN, which synthesises network.target from the other contrasts. Needs a GPU.
architecture: pgan
network: {roles: [t1, t1c, t2, flair], target: flair, spacing: 1, crop: [176, 208, 176], slices: 8}
training: {epochs: 200, batch_size: 1, learning_rate: 2.0e-4, betas: [0.5, 0.999], schedule: linear, validate_every: 5}
split: {validation: 0.1}
