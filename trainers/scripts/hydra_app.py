"""A Hydra app, which logs through the handlers that Hydra sets up."""

import logging

import hydra
from omegaconf import OmegaConf
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

log = logging.getLogger(__name__)
accuracies = []


@hydra.main(version_base=None, config_path=".", config_name="settings")
def main(cfg):
    log.info(OmegaConf.to_yaml(cfg))
    x, y = load_digits(return_X_y=True)
    x_train, x_val, y_train, y_val = train_test_split(x / 16, y, random_state=0)
    model = MLPClassifier(list(cfg.model.sizes), learning_rate_init=cfg.optimizer.lr, random_state=0)
    for epoch in range(cfg.epochs):
        model.partial_fit(x_train, y_train, classes=range(10))
        accuracies.append(model.score(x_val, y_val))
        log.info("Epoch %d: loss=%.4f, val_acc=%.4f", epoch, model.loss_, accuracies[-1])


if __name__ == "__main__":
    main()
