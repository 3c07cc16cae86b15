# Does more data help? One validation set, and nested training sets that each have their own vocabulary.
data:
  source: sentiment140_100k.csv
  text: text
  target: label
  validation: 5000
  test:
    source: sentiment140_test.csv
    columns: [label, id, date, query, user, text]
  vocab_size: 2638
  lemmatize: true
  train_size: [200, 2000, 20000, all]
model: {type: mlp, dense_layers: 2, dense_units: 128, dropout: 0.5}
train: {epochs: 10, batch_size: 64, patience: 3}
search: {objective: val_accuracy, repeats: 3}
