"""First experiment files: from a function or a script, a W&B sweep or an Optuna study."""
