"""One LPMRF: its parameters, its probabilities and its draws."""
