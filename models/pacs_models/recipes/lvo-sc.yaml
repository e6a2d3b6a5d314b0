description: The CTA paper's baseline, a 3D ResNet18 from random weights.
architecture: resnet3d
network: {roles: [cta], spacing: 1, crop: [182, 218, 182], window: [0, 100], class_weights: false}
training: {epochs: 100, batch_size: 14, optimiser: adam, learning_rate: 1.0e-5}
