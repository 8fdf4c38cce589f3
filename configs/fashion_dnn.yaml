# The DNN classifier on Fashion-MNIST, which scripts/fashion-mnist fetches.
model_dir: ../runs/fashion_dnn

estimator:
  type: dnn_classifier
  hidden_units: [256, 128, 64]
  dropout: 0.1
  batch_norm: true

optimizer: {type: adam, learning_rate: 1e-3}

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
