"""The links that a collection lacks."""
