objective: train.f
maximize: accuracy
space:
  rate: {type: loguniform, low: 1e-3, high: 1}
  layers: [[8], [16, 16], [64]]
  act: [relu, tanh]
require: size < 64
strategy: random
early_stopping: {max_steps: 8}
timeout: 1s
budget: 20
