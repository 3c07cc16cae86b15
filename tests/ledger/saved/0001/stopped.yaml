data: {source: rows.csv}
model: {dense_units: 4, dropout: 0.1}
train: {epochs: 40, batch_size: 1}
resources: {cpus: 1}
