"""The programs behind the figures in docs/results.md. README.md says how to run them."""
