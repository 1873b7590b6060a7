"""`hptune export`: a log's trials as runs in MLflow, W&B or TensorBoard."""
