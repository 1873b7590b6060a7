# Evolve a network for XOR with neat-python. Needs the neat extra.
# Evolution is noisy, so each point runs with three seeds and ranks by its mean.
objective: xor.evolve
maximize: fitness   # 4 is perfect

space:
  pop_size: {type: int, low: 20, high: 200, log: true}
  compatibility_threshold: {type: uniform, low: 1, high: 5}
  max_stagnation: {type: int, low: 3, high: 30}
  conn_add_prob: {type: uniform, low: 0.05, high: 0.9}
  node_add_prob: {type: uniform, low: 0.05, high: 0.9}
  weight_mutate_rate: {type: uniform, low: 0.1, high: 1}

args: {evaluations: 5000}   # the same effort for every population size
repeats: 3
budget: 60                  # trials, so 20 points
workers: 2
