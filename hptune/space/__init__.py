"""Parameters, conditions, constraints and counting."""
