"""The commands that suggest links, and act on them."""
