# Turns red flowers yellow and back, from two folders of unrelated photographs.
# The data is that of flowers_64.yaml.
model_dir: ../runs/flowers_cycle

estimator:
  type: cycle_gan
  image_size: 64
  generator: {width: 16, levels: 3}
  identity_weight: 1

optimizer:
  type: adam
  beta_1: 0.5
  beta_2: 0.99
  learning_rate: {type: polynomial_decay, initial_learning_rate: 1e-3, decay_steps: &steps 3000, end_learning_rate: 0, power: 0.5}

data:
  train: {format: image_folder, path: ../datasets/captioned_flowers/red, target_path: ../datasets/captioned_flowers/yellow, random_flip: true}

train: {batch_size: 4, steps: *steps}
