"""Notes and the pages of sites: parsing them, and resolving their links as their own tool does."""
