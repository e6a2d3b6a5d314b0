description: Each hemisphere against the mirror image of the other. Names the side. Pretrains where pairs are given.
architecture: hemispheres
network: {roles: [cta], spacing: 1, crop: [140, 140, 120], window: [0, 400], mirror: true}
training: {epochs: 50, batch_size: 14, optimiser: adam, learning_rate: 3.0e-4, weight_decay: 0.001, schedule: cosine}
stage1:
  optional: true
  architecture: clip-text
  network: {base: distilbert/distilbert-base-uncased, loss: infonce}
  training: {learning_rate: 1.0e-4}
