# Colour emoji at 64×64, from their Unicode names. Make its data first:
#   examples/gan/make_emoji.py datasets/emoji
model_dir: ../runs/emoji

estimator:
  type: text_to_image_gan
  image_size: 64
  noise_size: 16
  word_size: 96
  caption_units: 96
  generator: {width: 32}
  discriminator: {width: 16, normalization: none, spectral_norm: true, projection: true}
  loss: hinge
  mismatch_weight: 0.3
  generator_average: 0.997

optimizer:
  generator:
    <<: &adam {type: adam, beta_1: 0, beta_2: 0.99}
    learning_rate:
      <<: &decay {type: polynomial_decay, decay_steps: &steps 10000, end_learning_rate: 0, power: 0.5}
      initial_learning_rate: 1e-3
  discriminator:
    <<: *adam
    learning_rate: {<<: *decay, initial_learning_rate: 2e-3}

data:
  train: {format: image_folder, path: ../datasets/emoji}

train:
  batch_size: 32
  steps: *steps
  samples:
    count: 3
    captions:
      - grinning face
      - red heart
      - blue heart
      - green circle
      - "flag: France"
      - "thumbs up: dark skin tone"
      - "raised hand: light skin tone"
      - "woman: medium-dark skin tone, red hair"
      - "man firefighter: light skin tone"
      - "woman swimming: medium skin tone"
      - "woman and man holding hands: dark skin tone"
      - up arrow
