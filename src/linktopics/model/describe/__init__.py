"""Topics and communities, as people read them."""
