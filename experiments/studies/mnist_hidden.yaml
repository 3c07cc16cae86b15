# One hidden layer of 200 units: how far does a search take it?
data: {source: mnist, validation: 5000}
model:
  type: mlp
  dense_units: 200
  dropout: {min: 0, max: 0.4}
train:
  epochs: 20
  batch_size: 100
  learning_rate: {min: 5e-4, max: 1e-2, log: true}
  schedule: cosine
search: {objective: val_accuracy, trials: 12, confirm: 2}
