"""The log partition function A_L, for every length."""
