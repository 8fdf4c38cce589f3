model_dir: runs/a
estimator: {type: dnn_classifier, hidden_units: [8, 4], dropout: 0.1}
optimizer: {type: adam, learning_rate: 1e-3}
data:
  train: &table
    format: csv
    path: "a b.csv"
    columns: [x, y]
    labels: y
  eval:
    <<: *table
    replace: {y: {"no.": 'no'}}
train: {batch_size: 010, epochs: 3}
#set train.steps=1e3
