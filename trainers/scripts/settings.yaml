epochs: 10
model:
  sizes: [32]
optimizer:
  lr: 0.001
