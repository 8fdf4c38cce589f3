# Fine-tunes MiniLM to tell a review's sentiment. The files have the columns `text` and `label`.
# docs/tutorial_text.md explains it.
model_dir: ../runs/reviews

estimator:
  type: model
  layers:
    - {type: pretrained, model: sentence-transformers/all-MiniLM-L6-v2, pooling: mean}
    - {type: dense, units: 2, activation: softmax}
  label: label
  loss: sparse_categorical_crossentropy
  metrics: [accuracy]

optimizer: {type: adamw, learning_rate: 5e-5, weight_decay: 0.01}

data:
  train: {format: csv, path: ../datasets/reviews/train.csv}
  eval: {format: csv, path: ../datasets/reviews/test.csv}

train: {batch_size: 32, epochs: 1}
