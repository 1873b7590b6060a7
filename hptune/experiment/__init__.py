"""From YAML to a validated experiment, with errors that carry a line."""
