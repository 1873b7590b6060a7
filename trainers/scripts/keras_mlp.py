"""Keras with its default progress bar."""

import argparse

import keras
import numpy as np

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=1e-2)
args = parser.parse_args()

keras.utils.set_random_seed(0)
x = np.random.normal(size=(640, 8))
model = keras.Sequential([keras.Input((8,)), keras.layers.Dense(16, activation="relu"), keras.layers.Dense(1)])
model.compile(optimizer=keras.optimizers.Adam(args.lr), loss="mse", metrics=["mae"])
history = model.fit(x, x.sum(1), epochs=10, validation_split=0.2)
