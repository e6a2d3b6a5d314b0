description: The CTA paper's SSC. Stage 1 is CLIP between the volume and DistilBERT's reading of the impression.
extends: lvo-sc
stage1:
  architecture: clip-text
  network: {base: distilbert/distilbert-base-uncased, max_tokens: 200, projection: 256, loss: paper}
  training: {learning_rate: 1.0e-4}
