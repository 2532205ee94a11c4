"""How well held-out links are ranked."""
