# Three garments stacked as channels, which tests whether a GAN covers all 1,000 combinations. Make its data first:
#   examples/gan/stacked_fashion.py make "$(scripts/fashion-mnist)" datasets/stacked_fashion.npy
model_dir: ../runs/stacked_fashion

estimator:
  type: gan
  noise_size: 64
  generator: {width: 48}
  discriminator: {width: 32, normalization: none, r1_penalty: 1, r2_penalty: 1, penalty_every: 4}
  loss: paired_relativistic
  generator_average: 0.997

optimizer: {type: adam, learning_rate: 2e-3, beta_1: 0, beta_2: 0.99}

data:
  train: {format: npy, features: ../datasets/stacked_fashion.npy}

train: {batch_size: 64, steps: 6000}
