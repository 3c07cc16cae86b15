# The classic CNN with and without its two dropout layers, and with two more cures for overfitting.
data: {source: mnist, validation: 5000}
model: {type: cnn, filters: [32, 64], dense_units: 128}
train: {epochs: 10, batch_size: 32}
search:
  objective: val_accuracy
  repeats: 3
  points:
    no dropout: {model.dropout: 0, model.conv_dropout: 0}
    dropout: {model.dropout: 0.5, model.conv_dropout: 0.25}
    and shifts:
      model: {dropout: 0.5, conv_dropout: 0.25}
      data.augment.shift: 0.07
      train.schedule: cosine
