"""From the lists of references to the works that they mean."""
