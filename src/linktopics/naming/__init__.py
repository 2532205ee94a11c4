"""What sets each topic and community apart, and its name."""
