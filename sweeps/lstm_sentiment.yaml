# Which sizes suit an LSTM that tells good film reviews from bad ones?
data:
  source: imdb_sample         # or your own: `source: reviews.csv`, with `text:` and `target:` columns
  vocab_size: 5000
  max_length: 200
model:
  type: lstm
  embedding_size: [16, 32]
  lstm_size: [16, 32]
  dense_layers: [0, 1]
  dense_units: {same_as: model.lstm_size}
train:
  epochs: 6
  batch_size: 32
  learning_rate: 3e-3
  patience: 2                 # stop a trial after two epochs with no better score
search:
  objective: val_accuracy
