"""Rows and columns, from whichever file or object holds them."""
