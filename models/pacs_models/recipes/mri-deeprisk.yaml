description: A 2D ResNet34 with attention blocks on eight equidistant slices of each contrast. Needs no mask.
extends: mri-resnet2d
network: {through: brain, slices: 8, backbone: resnet, attention: true}
