"""Train a small neural network to read handwritten digits."""

import argparse
import pickle
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--lr", type=float, default=0.001)
parser.add_argument("--weight-decay", type=float, default=0.0001)
parser.add_argument("--width", type=int, default=32)
parser.add_argument("--batch-size", type=int, default=128)
parser.add_argument("--epochs", type=int, default=20)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", type=Path, default=Path("."))
args = parser.parse_args()

images, labels = load_digits(return_X_y=True)
x, x_val, y, y_val = train_test_split(images / 16, labels, test_size=0.3, random_state=0)
model = MLPClassifier(
    [args.width],
    learning_rate_init=args.lr,
    alpha=args.weight_decay,
    batch_size=args.batch_size,
    random_state=args.seed,
)
for epoch in range(1, args.epochs + 1):
    model.partial_fit(x, y, classes=range(10))
    val_loss = log_loss(y_val, model.predict_proba(x_val))
    print(f"epoch {epoch}: train_loss={model.loss_:.4f} val_loss={val_loss:.4f}")

(args.out / "model.pkl").write_bytes(pickle.dumps(model))
