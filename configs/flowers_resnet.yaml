# Fine-tunes a pretrained ResNet-18 on TensorFlow's flower photographs (CC BY 2.0), with a folder for each class
# in datasets/flower_photos/train and test. docs/tutorial_backbone.md explains it.
model_dir: ../runs/flowers_resnet

estimator:
  type: model
  layers:
    - {type: pretrained, model: timm/resnet18.a1_in1k}
    - {type: dropout, rate: 0.2}
    - {type: dense, units: 5, activation: softmax}
  loss: sparse_categorical_crossentropy
  metrics: [accuracy]

optimizer:
  type: adamw
  weight_decay: 0.05
  learning_rate: {type: cosine_decay, initial_learning_rate: 0, warmup_target: 1e-3, warmup_steps: 40, decay_steps: 420}

data:
  train: {format: image_folder, path: ../datasets/flower_photos/train, random_flip: true}
  eval: {format: image_folder, path: ../datasets/flower_photos/test}

train: {batch_size: 32, steps: 460}
