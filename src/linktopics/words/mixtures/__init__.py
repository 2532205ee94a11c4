"""Models made of several LPMRFs."""
