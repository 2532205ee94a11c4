"""The map: a region for each community, and a place for each document."""
