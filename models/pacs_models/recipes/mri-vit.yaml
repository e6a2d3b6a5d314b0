description: ViT-base from ImageNet-21k on the slice with the largest tumour area, of each contrast, at 224 pixels.
extends: mri-resnet2d
network: {backbone: pretrained, base: google/vit-base-patch16-224-in21k}
training: {epochs: 20, optimiser: adamw, learning_rate: 3.0e-5, weight_decay: 0.01, warmup: 0.1}
