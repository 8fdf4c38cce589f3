model_dir: ../runs/fashion_layers

estimator:
  type: model
  layers:
    - {type: flatten}
    - {type: dense, units: 128, activation: relu}
    - {type: dropout, rate: 0.5}
    - {type: dense, units: 10, activation: softmax}
  loss: sparse_categorical_crossentropy
  metrics: [accuracy]

optimizer: {type: adadelta, learning_rate: 1.0}

data:
  train:
    format: idx
    features: ../datasets/fashion-mnist/train-images-idx3-ubyte.gz
    labels: ../datasets/fashion-mnist/train-labels-idx1-ubyte.gz
  eval:
    format: idx
    features: ../datasets/fashion-mnist/t10k-images-idx3-ubyte.gz
    labels: ../datasets/fashion-mnist/t10k-labels-idx1-ubyte.gz

train: {batch_size: 128, epochs: 5}
