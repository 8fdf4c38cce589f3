model_dir: model
estimator: {type: dnn_classifier, hidden_units: [32], n_classes: 3, batch_norm: true, dropout: 0.2}
optimizer: {type: adam}
data: {train: {format: idx, features: images.idx, labels: labels.idx}}
train: {batch_size: 24, steps: 3000, checkpoint_every: 100, deadline: 20}
