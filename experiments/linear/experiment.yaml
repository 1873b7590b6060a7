# Fit y = 2x - 1 from six points, choosing the optimiser, its learning rate and how long it trains.
# A good model predicts about 39 at x = 20: `hptune best` shows that as `prediction`.
objective: linear.fit
minimize: loss

space:
  optimizer: [sgd, adagrad, adam, adamax, rmsprop]
  epochs: {type: quniform, low: 50, high: 250, q: 50}
  learning_rate: {type: loguniform, low: 1e-4, high: 1e-1}

strategy: bayes
budget: 40
