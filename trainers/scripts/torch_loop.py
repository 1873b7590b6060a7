"""A plain torch loop: tqdm and logging, both on standard error, with a line for each phase."""

import argparse
import logging

import torch
from torch import nn
from tqdm import tqdm

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=1e-2)
args = parser.parse_args()
logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")

torch.manual_seed(0)
x = torch.randn(1280, 8)
y = x.sum(1, keepdim=True)
model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=args.lr)
history = []
for epoch in range(10):
    bar = tqdm(torch.randperm(1024).split(64), desc=f"Epoch {epoch}")
    for batch in bar:
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(x[batch]), y[batch])
        loss.backward()
        optimizer.step()
        bar.set_postfix(loss=loss.item())
    history.append(nn.functional.mse_loss(model(x[1024:]), y[1024:]).item())
    logging.info(f"train Loss: {loss.item():.4f}")
    logging.info(f"val Loss: {history[-1]:.4f}")
