"""The model of words and links, and the algorithm that fits it."""
