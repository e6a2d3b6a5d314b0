description: A 3D ResNet18 on the whole brain, with every contrast that the dataset has.
architecture: resnet3d
network: {roles: [t1, t1c, t2, flair, adc], spacing: 2, crop: [160, 192, 160], mirror: true}
training: {epochs: 50, batch_size: 8, optimiser: adam, learning_rate: 1.0e-4, schedule: cosine}
