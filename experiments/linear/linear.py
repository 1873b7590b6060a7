"""A line fitted by gradient descent, with five optimisers written out in numpy."""

import numpy as np

X = np.array([-1.0, 0.0, 1.0, 2.0, 3.0, 4.0])
Y = 2 * X - 1
INPUTS = np.column_stack([X, np.ones_like(X)])
EPSILON = 1e-8


def fit(optimizer: str, epochs: int, learning_rate: float) -> dict[str, float]:
    weights, mean, size = np.zeros(2), np.zeros(2), np.zeros(2)
    for step in range(1, epochs + 1):
        gradient = 2 * INPUTS.T @ (INPUTS @ weights - Y) / len(Y)
        mean = 0.9 * mean + 0.1 * gradient
        momentum = mean / (1 - 0.9**step)
        match optimizer:
            case "sgd":
                direction = gradient
            case "adagrad":
                size += gradient**2
                direction = gradient / (np.sqrt(size) + EPSILON)
            case "rmsprop":
                size = 0.9 * size + 0.1 * gradient**2
                direction = gradient / (np.sqrt(size) + EPSILON)
            case "adam":
                size = 0.999 * size + 0.001 * gradient**2
                direction = momentum / (np.sqrt(size / (1 - 0.999**step)) + EPSILON)
            case "adamax":
                size = np.maximum(0.999 * size, np.abs(gradient))
                direction = momentum / (size + EPSILON)
            case _:
                raise ValueError(f"unknown optimizer: {optimizer}")
        weights -= learning_rate * direction
    return {"loss": float(np.mean((INPUTS @ weights - Y) ** 2)), "prediction": float(weights @ [20, 1])}
