"""The commands that say what a model has found."""
