"""Classify the 8 by 8 digits that scikit-learn ships."""

from typing import Any

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier


def load() -> list[Any]:
    images, labels = load_digits(return_X_y=True)
    return train_test_split(images / 16, labels, test_size=0.4, random_state=0, stratify=labels)


def evaluate(width: int, depth: int, data: list[Any], **settings: Any) -> dict[str, float]:
    train_images, test_images, train_labels, test_labels = data
    network = MLPClassifier([width] * depth, max_iter=60, random_state=0, **settings).fit(train_images, train_labels)
    weights = sum(layer.size for layer in network.coefs_ + network.intercepts_)
    return {"error": 1 - network.score(test_images, test_labels), "weights": weights}
