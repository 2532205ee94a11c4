"""Algorithms 1 and 2 of Yang et al. 2016, supplement, as they are written. Start at `algorithm`."""
