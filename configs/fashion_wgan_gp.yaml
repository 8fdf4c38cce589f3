# WGAN-GP (Gulrajani et al. 2017) on Fashion-MNIST, without conditions. scripts/fashion-mnist fetches the data.
model_dir: ../runs/fashion_wgan_gp

estimator:
  type: gan
  noise_size: 64
  generator: {width: 32}
  # Batch norm would tie each sample's gradient, which the penalty is on, to the others of its batch.
  discriminator: {width: 32, normalization: none, gradient_penalty: 10, steps: 3}
  loss: wasserstein

optimizer: {type: adam, learning_rate: 1e-3, beta_1: 0, beta_2: 0.9}

data:
  train: {format: idx, features: ../datasets/fashion-mnist/train-images-idx3-ubyte.gz}
  eval: {format: idx, features: ../datasets/fashion-mnist/t10k-images-idx3-ubyte.gz}

train: {batch_size: 64, steps: 2000}
eval: {every_steps: 500, batch_size: 500, monitor: sliced_wasserstein_distance, keep_best: true}
