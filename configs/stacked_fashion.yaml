# R3GAN on three garments stacked as channels, which tests whether a GAN covers all 1,000 combinations.
#   examples/gan/stacked_fashion.py make "$(scripts/fashion-mnist)" datasets/stacked_fashion.npy
model_dir: ../runs/stacked_fashion

estimator:
  type: gan
  noise_size: 64
  generator: {architecture: r3gan, width: 32}
  discriminator: {architecture: r3gan, width: 32, r1_penalty: 1, r2_penalty: 1, penalty_every: 4}
  loss: paired_relativistic
  generator_average: 0.99

optimizer: {type: adam, learning_rate: 2e-3, beta_1: 0, beta_2: 0.99}

data:
  train: {format: npy, features: ../datasets/stacked_fashion.npy}

train: {batch_size: 32, steps: 3000}
