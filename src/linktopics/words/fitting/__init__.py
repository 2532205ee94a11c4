"""Fitting one LPMRF to documents."""
