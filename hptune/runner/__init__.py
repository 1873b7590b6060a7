"""The one loop that runs a study's trials, and what surrounds it: signals, the choice of executor, reruns."""
