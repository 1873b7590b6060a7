"""Stable-Baselines3's PPO, which prints a table after each rollout."""

import argparse

from stable_baselines3 import PPO

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=3e-4)
args = parser.parse_args()

model = PPO("MlpPolicy", "CartPole-v1", learning_rate=args.lr, n_steps=256, seed=0, verbose=1)
model.learn(total_timesteps=2560)
