description: SSC with a vision transformer in place of the ResNet.
extends: lvo-ssc
architecture: vit3d
network: {width: 48, patch: 16, layers: 12, mirror: true}
training: {optimiser: adamw, weight_decay: 0.05, warmup: 0.05, schedule: cosine, clip_norm: 1}
