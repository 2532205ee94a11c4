"""From a fitted model to ranked suggestions with reasons."""
