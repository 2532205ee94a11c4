"""The fixed-length Poisson Markov random field."""
