description: A 2D ResNet50 on the slice with the largest tumour area, of each contrast.
architecture: slices
network: {roles: [t1, t1c, t2, flair, adc], crop: [224, 224, 182], through: tumour, backbone: bottleneck-resnet}
training: {epochs: 50, batch_size: 8, optimiser: adam, learning_rate: 1.0e-4, schedule: cosine}
