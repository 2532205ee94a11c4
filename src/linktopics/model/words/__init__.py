"""A fitted word model: what it is, how it is made and stored, and what it answers."""
