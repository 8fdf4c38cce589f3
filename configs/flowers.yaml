# GAN-INT-CLS of Reed et al. (2016) at full size, on the Oxford-102 flowers (Nilsback and Zisserman 2008).
# NOT TRAINED HERE: it is checked to compile and take steps, on other pictures.
#
# Put each picture's ten captions, which Reed et al. collected, in a .txt file beside it. Then:
#   examples/gan/embed_captions.py datasets/flowers datasets/flowers.npy
# That encoder's 384 numbers stand in for the 1,024 of the paper's own. The paper's generator also takes half a
# batch of midpoints between captions, where this one takes a whole batch at the same weight.
model_dir: ../runs/flowers

estimator:
  type: text_to_image_gan
  image_size: 64
  noise_size: 100
  caption_units: 128
  generator: {width: 128}
  discriminator: {width: 64}
  loss: non_saturating
  mismatch_weight: 0.5
  interpolation_weight: 1
  generator_average: 0

# 600 passes over the 8,189 pictures, at 128 steps each, with the rate halved after every 100.
optimizer:
  type: adam
  beta_1: 0.5
  learning_rate: {type: exponential_decay, initial_learning_rate: 2e-4, decay_steps: 12800, decay_rate: 0.5, staircase: true}

data:
  train:
    format: image_folder
    path: ../datasets/flowers
    embeddings: ../datasets/flowers.npy
    random_flip: true
    random_crop: 12
    cache_megabytes: 600

train: {batch_size: 64, steps: 76800}
