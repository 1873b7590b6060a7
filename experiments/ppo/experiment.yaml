# PPO on CartPole with stable-baselines3. Needs the ppo extra.
# The objective yields after every 2,048 environment steps, so agents that lag are stopped early.
objective: cartpole.train
maximize: reward

space:
  clip_range: {type: uniform, low: 0.05, high: 0.4}
  vf_coef: {type: uniform, low: 0.1, high: 1}
  ent_coef: {type: loguniform, low: 1e-5, high: 0.1}
  gamma: [0.9, 0.95, 0.98, 0.99, 0.995]          # the discount
  gae_lambda: {type: uniform, low: 0.8, high: 1}
  n_envs: [2, 4, 8, 16]
  n_steps: [16, 32, 64, 128, 256, 512]           # for each environment, in one update
  learning_rate: {type: loguniform, low: 1e-5, high: 1e-2}

constraints:
  - 128 <= n_envs * n_steps <= 2048   # at least one minibatch, and at least one update in each step

args: {rounds: 10}
early_stopping: {max_steps: 10, min_steps: 3}
budget: {steps: 200}
workers: 2
