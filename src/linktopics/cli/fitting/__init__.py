"""The commands that fit, update or measure a model."""
