description: A small lvo for the demo and tests. Trains on phantoms in seconds, and downloads nothing.
architecture: hemispheres
network: {roles: [cta], spacing: 4, crop: [136, 120, 104], window: [0, 400], width: 4, coarse: true, mirror: true}
training: {epochs: 12, batch_size: 14, optimiser: adam, learning_rate: 4.0e-3, weight_decay: 0.001, schedule: cosine, keep: last}
stage1:
  optional: true
  architecture: clip-concepts
  network: {loss: infonce}
