"""Finding and opening files, whatever they hold."""
