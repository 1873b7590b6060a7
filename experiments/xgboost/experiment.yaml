# Cross-validated XGBoost on diamond prices. Needs the xgboost extra.
# The grid has 3,840 combinations (`hptune grid-size`); the default strategy tries 100 of them.
objective: diamonds.cross_validate
setup: diamonds.load   # called once by each worker; its result is the objective's `data`
minimize: rmse

space:
  learning_rate: [0.05, 0.1, 0.15, 0.2, 0.25, 0.3]
  max_depth: [3, 4, 5, 6, 8, 10, 12, 15]
  min_child_weight: [1, 3, 5, 7]
  gamma: [0, 0.1, 0.2, 0.3, 0.4]
  colsample_bytree: [0.3, 0.4, 0.5, 0.7]

args:
  rows: 5000   # reaches setup, which names it

strategy: bayes
budget: 100
