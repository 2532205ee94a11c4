"""The loop over sweeps, its checkpoints, and who runs a shard."""
