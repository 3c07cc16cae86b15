# Does dropout stop a small convolutional network from overfitting?
data:
  source: mnist_sample        # 6,000 digits that ship with sweepkit; `mnist` has all 60,000
  validation: 0.3
model:
  type: cnn
  filters: [16]               # one block of one convolution; [[16], [32]] would try two
  blocks: 2
  dense_units: [64, 256]      # a list where one value belongs: try each
  dropout: [0, 0.25, 0.5]
  conv_dropout: {same_as: model.dropout}
train:
  epochs: 20
  batch_size: 32
  learning_rate: 3e-3
search:
  objective: val_loss
