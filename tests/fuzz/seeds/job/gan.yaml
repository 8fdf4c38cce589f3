model_dir: ../runs/text_to_image

estimator:
  type: text_to_image_gan
  image_size: 32
  noise_size: 32
  word_size: 32
  caption_units: 32
  generator: {width: 16}
  discriminator: {width: 16}

optimizer: {type: adam, learning_rate: 1e-3, beta_1: 0.5}

data:
  train: {format: image_folder, path: ../datasets/captioned_fashion/train}

train: {batch_size: 64, steps: 3000}
