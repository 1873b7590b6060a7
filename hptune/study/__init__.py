"""The search itself: which trial is next, what its result counts as, and the budget. It starts no process."""
