"""What the readers of several languages share, and the parts of the Markdown reader."""
