"""From text to counts of words."""
