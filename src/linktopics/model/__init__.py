"""What a model file holds, and the questions that it answers."""
