# Flower photographs at 64×64 from captions such as "red tulips": a FastGAN generator against a projected discriminator.
# It is the job that `lockstep init` writes for such a folder. Make its data first:
#   examples/gan/caption_flowers.py datasets/flower_photos/train datasets/captioned_flowers
model_dir: ../runs/flowers_64

estimator:
  type: text_to_image_gan
  image_size: 64
  text_encoder: sentence-transformers/paraphrase-MiniLM-L3-v2
  caption_units: 32
  noise_size: 64
  generator: {architecture: fastgan, width: 16, condition_noise: 0.18}
  discriminator: {architecture: projected, backbone: timm/resnet18.a1_in1k, width: 32, augmentation: [translation]}
  loss: hinge
  mismatch_weight: 0.2
  generator_average: 0.998

optimizer:
  generator:
    <<: &adam {type: adam, beta_1: 0, beta_2: 0.99}
    learning_rate:
      <<: &decay {type: polynomial_decay, decay_steps: &steps 8000, end_learning_rate: 0, power: 0.5}
      initial_learning_rate: 1e-3
  discriminator:
    <<: *adam
    learning_rate: {<<: *decay, initial_learning_rate: 2e-3}

data:
  train: {format: image_folder, path: ../datasets/captioned_flowers, random_flip: true}

train: {batch_size: 16, steps: *steps}
