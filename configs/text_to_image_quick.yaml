# The quickstart's GAN: text_to_image_best.yaml in a third of the steps, with a shorter average. Make its data first:
#   build/bin/make_captioned_fashion datasets/captioned_fashion --source "$(scripts/fashion-mnist)"
model_dir: ../runs/text_to_image_quick

estimator:
  type: text_to_image_gan
  image_size: 32
  noise_size: 32
  word_size: 32
  caption_units: 32
  generator: {architecture: dcgan, width: 32}
  discriminator: {width: 16, normalization: none, spectral_norm: true, projection: true}
  loss: hinge
  mismatch_weight: 0.1
  generator_average: 0.99

optimizer:
  generator:
    <<: &adam {type: adam, beta_1: 0, beta_2: 0.99}
    learning_rate:
      <<: &decay {type: polynomial_decay, decay_steps: &steps 3000, end_learning_rate: 0, power: 0.5}
      initial_learning_rate: 1e-3
  discriminator:
    <<: *adam
    learning_rate: {<<: *decay, initial_learning_rate: 2e-3}

data:
  train: {format: image_folder, path: ../datasets/captioned_fashion/train}

train: {batch_size: 64, steps: *steps}
