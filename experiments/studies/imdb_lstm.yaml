# 36 sizes of LSTM on film reviews, each with its own best epoch.
data:
  source: imdb
  validation: 2000
  stopwords: true
  lemmatize: true
  min_count: 2
  vocab_size: 20000
  max_length: 500
model:
  type: lstm
  dense_layers: [1, 2, 3]
  lstm_size: [32, 64, 100, 128]
  dense_units: {same_as: model.lstm_size}
  activation: sigmoid
  embedding_size: [32, 64, 128]
train: {epochs: 4, batch_size: 64}
search: {objective: val_accuracy}
