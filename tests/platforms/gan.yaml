model_dir: model
estimator: {type: gan, noise_size: 8, generator: {width: 8}, discriminator: {width: 8}}
optimizer: {type: adam}
data: {train: {format: idx, features: images.idx}}
train: {batch_size: 24, steps: 200, checkpoint_every: 10, deadline: 20}
