# Any command, in any framework, that prints its scores as JSON lines.
script:
  command: python ../models/train_spirals.py --units {units} --rate {rate} --seed {seed}
  params:
    units: [4, 16, 64]
    rate: {min: 0.01, max: 3.0, log: true}
search:
  trials: 16
  objective: val_loss
