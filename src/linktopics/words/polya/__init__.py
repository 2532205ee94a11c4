"""Repeats and pairs together: pairs act on presence, and a Pólya urn deals the repeats."""
