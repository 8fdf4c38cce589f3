# Colours grey photographs. Both sides of each pair come from one file, since the inputs are read as grey.
# The data is that of flowers_resnet.yaml.
model_dir: ../runs/flowers_colorize

estimator:
  type: image_to_image_gan
  image_size: 64
  generator: {normalization: batch}
  discriminator: {normalization: none, spectral_norm: true}
  loss: hinge
  l1_weight: 20

optimizer:
  generator:
    <<: &adam {type: adam, beta_1: 0.5, beta_2: 0.99}
    learning_rate:
      <<: &decay {type: polynomial_decay, decay_steps: &steps 4000, end_learning_rate: 0, power: 0.5}
      initial_learning_rate: 1e-3
  discriminator:
    <<: *adam
    learning_rate: {<<: *decay, initial_learning_rate: 1e-3}

data:
  train:
    format: image_folder
    path: &train ../datasets/flower_photos/train
    target_path: *train
    channels: 1
    random_flip: true
  eval: {format: image_folder, path: &test ../datasets/flower_photos/test, target_path: *test}

train: {batch_size: 8, steps: *steps}
