# The same CNN with dropout: a much larger batch, and ten times the learning rate.
data: {source: mnist, validation: 5000}
model: {type: cnn, filters: [32, 64], dense_units: 128, dropout: 0.5, conv_dropout: 0.25}
train: {epochs: 10, batch_size: 32, learning_rate: 1e-3}
search:
  objective: val_accuracy
  repeats: 3
  points:
    usual: {}
    large batch: {train.batch_size: 1000}
    high rate: {train.learning_rate: 1e-2}
