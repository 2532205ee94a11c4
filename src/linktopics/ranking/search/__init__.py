"""Finding the best targets of a document."""
