# A small residual CNN on Fashion-MNIST, which scripts/fashion-mnist fetches.
model_dir: ../runs/fashion_resnet

estimator:
  type: model
  layers:
    - {type: reshape, target_shape: [28, 28, 1]}
    - &conv {type: conv2d, filters: 32, kernel_size: 3, padding: same, use_bias: false}
    - {type: max_pooling2d}
    - &norm {type: batch_normalization, momentum: 0.9}
    - {type: activation, activation: relu, name: stem_14x14}

    - *conv
    - *norm
    - &relu {type: activation, activation: relu}
    - *conv
    - *norm
    - {<<: *relu, name: residual_14x14}
    - {type: add, inputs: [stem_14x14, residual_14x14]}

    - &wide_conv {<<: *conv, filters: 64}
    - {type: max_pooling2d}
    - *norm
    - {<<: *relu, name: stem_7x7}

    - *wide_conv
    - *norm
    - *relu
    - *wide_conv
    - *norm
    - {<<: *relu, name: residual_7x7}
    - {type: add, inputs: [stem_7x7, residual_7x7]}

    - {type: max_pooling2d, pool_size: 3, strides: 2}
    - {type: flatten}
    - {type: dropout, rate: 0.2}
    - {type: dense, units: 10, activation: softmax, kernel_initializer: zeros}
  loss: {type: sparse_categorical_crossentropy, label_smoothing: 0.1}
  metrics: [accuracy]

optimizer:
  type: adamw
  weight_decay: 0.1
  exclude_from_weight_decay: [bias, gamma, beta]
  learning_rate:
    type: warmup
    steps: 252
    then: {type: cosine_decay, initial_learning_rate: 0.004, decay_steps: 3500}

data:
  train:
    format: idx
    features: ../datasets/fashion-mnist/train-images-idx3-ubyte.gz
    labels: ../datasets/fashion-mnist/train-labels-idx1-ubyte.gz
  eval:
    format: idx
    features: ../datasets/fashion-mnist/t10k-images-idx3-ubyte.gz
    labels: ../datasets/fashion-mnist/t10k-labels-idx1-ubyte.gz

train: {batch_size: 128, steps: 3752}  # 8 epochs, and the length of the schedule
