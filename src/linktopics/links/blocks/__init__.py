"""The weighted stochastic block model."""
