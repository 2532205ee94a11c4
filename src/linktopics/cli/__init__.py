"""The command line. Modules here import NumPy and the models only inside their commands."""
