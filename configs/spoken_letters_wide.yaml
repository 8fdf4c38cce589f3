# A dilated Conv1D classifier of spoken letters, at full width. spoken_letters.yaml is the quick one.
# The data is synthetic speech: `build/bin/make_spoken_letters datasets/spoken-letters` makes it with espeak-ng.
model_dir: ../runs/spoken_letters_wide

estimator:
  type: model
  layers:
    - {type: batch_normalization, momentum: 0.9, name: mfcc}
    - &conv {type: conv1d, filters: 1024, kernel_size: 3, padding: same, activation: relu}
    - {<<: *conv, dilation_rate: 2, filters: 1024}
    - {<<: *conv, dilation_rate: 2, filters: 1024}
    - {<<: *conv, dilation_rate: 2, filters: 16, name: deep}
    - {<<: *conv, dilation_rate: 2, filters: 512, inputs: [mfcc], name: dilated_2}
    - {<<: *conv, dilation_rate: 4, filters: 256, inputs: [mfcc], name: dilated_4}
    - {<<: *conv, dilation_rate: 8, filters: 128, inputs: [mfcc], name: dilated_8}
    - {type: concatenate, inputs: [deep, dilated_2, dilated_4, dilated_8]}
    - {type: global_max_pooling1d}
    - {type: dropout, rate: 0.1}
    - {type: dense, units: 26, activation: softmax}
  loss: sparse_categorical_crossentropy
  metrics: [accuracy]

optimizer:
  type: adamw
  weight_decay: 0.05
  learning_rate: {type: cosine_decay, initial_learning_rate: 0.001, decay_steps: &steps 1200}

data:
  train:
    format: npy
    features: ../datasets/spoken-letters/train_mfcc.npy
    labels: ../datasets/spoken-letters/train_letters.npy
  eval:  # voices that training never hears
    format: npy
    features: ../datasets/spoken-letters/test_mfcc.npy
    labels: ../datasets/spoken-letters/test_letters.npy

train: {batch_size: 32, steps: *steps}
