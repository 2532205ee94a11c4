"""Who sweeps the shards: threads, or a Dask cluster."""
