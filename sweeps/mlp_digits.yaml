# A guided search: TPE picks the settings, and ASHA stops the weak trials early.
data:
  source: mnist_sample
model:
  type: mlp
  dense_layers: [1, 2, 3]
  dense_units: [64, 128, 256]
  dropout: {min: 0, max: 0.5}                       # a range
train:
  epochs: 15
  batch_size: [32, 128]
  learning_rate: {min: 1e-4, max: 1e-2, log: true}
search:
  trials: 30
  objective: val_accuracy
