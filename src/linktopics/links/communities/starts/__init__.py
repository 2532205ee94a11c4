"""Partitions for the mixture to start from."""
