description: mri-pgan at 2 mm with small networks, which train on a CPU in minutes.
extends: mri-pgan
network: {spacing: 2, crop: [160, 192, 176], width: 16, blocks: 4, slices: 2}
training: {epochs: 1600, max_steps: 1600, batch_size: 4, learning_rate: 2.0e-3, validate_every: 25}
