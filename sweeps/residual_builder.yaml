# Your own Keras function: sweepkit prepares the data, calls the builder and trains what it returns.
data:
  source: mnist_sample
model:
  type: python
  builder: ../models/residual.py:build
  params:                     # the function's own arguments
    width: 64
    blocks: [1, 3]
    dropout: [0, 0.3]
train:
  epochs: 8
  batch_size: 64
search:
  objective: val_accuracy
