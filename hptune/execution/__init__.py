"""Where a worker lives: in a process on this machine, or on a Dask cluster."""
