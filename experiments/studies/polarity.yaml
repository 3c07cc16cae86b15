# Is a small network better than a large one on bags of words, or was that luck?
data:
  source: polarity
  validation: 0.1
  test: 0.1
  vocab_size: 50000
  ngrams: [1, 2]
model:
  type: mlp
  dense_units: [32, 200]
  dropout: [0, 0.8]
train: {epochs: 6, batch_size: 100}
search: {objective: val_accuracy, repeats: 5}
