"""Scoring communities against classes that a user knows."""
