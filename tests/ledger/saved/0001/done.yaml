data: {source: rows.csv, test: 0.2}
model: {dense_units: [2, 4]}
train: {epochs: 3, learning_rate: 0.05}
resources: {cpus: 1}
