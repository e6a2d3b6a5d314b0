description: Swin V2 tiny from ImageNet-1k on the slice with the largest tumour area, of each contrast, at 256 pixels.
extends: mri-vit
network: {base: microsoft/swinv2-tiny-patch4-window8-256, crop: [256, 256, 182]}
