description: The CTA paper's SSCM. Stage 1 is CLIP between the volume and a variational encoding of the concepts.
extends: lvo-sc
stage1:
  architecture: clip-concepts
  network: {concepts: 100, latent: 16, projection: 256, loss: paper}
  training: {learning_rate: 1.0e-4}
