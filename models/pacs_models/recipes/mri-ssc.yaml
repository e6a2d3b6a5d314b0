description: mri-resnet3d, after CLIP between all contrasts and the findings of the report.
extends: mri-resnet3d
stage1:
  architecture: clip-text
  network: {base: distilbert/distilbert-base-uncased, section: findings, max_tokens: 512, loss: infonce}
  training: {learning_rate: 1.0e-4, batch_size: 14}
