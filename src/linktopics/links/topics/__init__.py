"""The relational topic sampler."""
