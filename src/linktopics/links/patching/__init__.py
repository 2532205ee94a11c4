"""Taking a small change into a fit, and leaving the rest of it as it is."""
