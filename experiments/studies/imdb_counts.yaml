# One linear hidden layer under plain SGD: which rates learn at all, and from which weighting of the words?
data:
  source: imdb
  validation: 2000
  test: 1000
  weighting: [count, binary, tfidf]
model: {type: mlp, dense_units: 10, activation: linear}
train:
  optimizer: sgd
  loss: mse
  learning_rate: [0.1, 0.01, 0.001]
  batch_size: 1
  epochs: 6
  stop_stuck: true
search: {objective: val_accuracy}
