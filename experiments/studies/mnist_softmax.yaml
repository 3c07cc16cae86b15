# Softmax regression on the digits: no hidden layer.
data: {source: mnist, validation: 5000}
model: {type: mlp, dense_layers: 0}
train: {optimizer: sgd, learning_rate: 0.5, batch_size: 100, epochs: 6}
search: {objective: val_accuracy, repeats: 5}
