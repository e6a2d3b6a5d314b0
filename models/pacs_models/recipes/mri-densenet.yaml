description: DenseNet121 on the slice with the largest tumour area, 11 below and 12 above, of each contrast and the mask.
extends: mri-resnet2d
network: {slices: 24, read_mask: true, backbone: densenet, blocks: [6, 12, 24, 16]}
