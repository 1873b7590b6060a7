# An ordinary training script, tuned unchanged. Needs the mlp extra. Run it from the project's folder.
command: python experiments/digits/train.py {switches} --seed {trial.seed} --out {trial.dir}
minimize: val_loss

space:
  lr: {type: loguniform, low: 1e-4, high: 0.1}
  weight-decay: {type: loguniform, low: 1e-5, high: 1}
  width: {type: int, low: 8, high: 256, log: true}
  batch-size: {type: int, low: 16, high: 512, log: true}

start: {lr: 0.001, weight-decay: 0.0001, width: 32, batch-size: 128}
early_stopping: {max_steps: 20}
keep: 3
budget: 30
