# A small scikit-learn network on the digits data, trading error against size. Needs the mlp extra.
# With two metrics, `hptune best` prints the Pareto front: the trials that no other beats on both.
objective: digits.evaluate
setup: digits.load
minimize: [error, weights]

space:
  width: {type: int, low: 4, high: 128, log: true}
  depth: {type: int, low: 1, high: 3}
  alpha: {type: loguniform, low: 1e-6, high: 1}
  learning_rate_init: {type: loguniform, low: 1e-3, high: 0.1}
  solver: [adam, sgd]
  momentum: {type: uniform, low: 0.5, high: 0.99, when: {solver: sgd}}   # absent for adam

budget: 50
