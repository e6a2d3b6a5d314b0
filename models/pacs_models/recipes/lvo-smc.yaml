description: The CTA paper's SMC. Stage 1 predicts the 100 commonest brain concepts of each report.
extends: lvo-sc
stage1:
  architecture: concept-classifier
  network: {concepts: 100, unmentioned: unknown}
  training: {learning_rate: 1.0e-4}
