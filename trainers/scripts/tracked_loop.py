"""A plain torch loop that prints nothing, and logs to the tracker that --tracker names. It also runs under torchrun."""

import argparse
import os
import time

import torch
from torch import distributed, nn

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=1e-2)
parser.add_argument("--out", default=".")
parser.add_argument("--tracker", choices=["wandb", "mlflow", "tensorboard", "tensorboardX"], default="wandb")
args = parser.parse_args()

rank = int(os.environ.get("RANK", 0))
torch.manual_seed(rank)
x = torch.randn(1280, 8)
y = x.sum(1, keepdim=True)
model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 1))
if "RANK" in os.environ:
    distributed.init_process_group("gloo")
    model = nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.SGD(model.parameters(), lr=args.lr)

if args.tracker == "wandb":
    import wandb

    wandb.init(project="loop", dir=args.out)
    log = wandb.log
elif args.tracker == "mlflow":
    import mlflow

    mlflow.start_run(run_name=args.out)
    log = mlflow.log_metrics
else:
    if args.tracker == "tensorboard":
        from torch.utils.tensorboard import SummaryWriter
    else:
        from tensorboardX import SummaryWriter
    writer = SummaryWriter(f"runs/{os.path.basename(args.out)}/rank-{rank}")

    def log(metrics, step):
        for name, value in metrics.items():
            writer.add_scalar(name, value, step)
        writer.flush()


for epoch in range(10):
    for batch in torch.randperm(1024).split(64):
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(x[batch]), y[batch])
        loss.backward()
        optimizer.step()
    with torch.no_grad():
        log(
            {"train_loss": loss.item(), "val_loss": nn.functional.mse_loss(model(x[1024:]), y[1024:]).item()},
            step=epoch,
        )
    time.sleep(0.1)  # a real epoch takes longer than a signal does
