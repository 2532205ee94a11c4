"""Communities from the words, the references and the links together."""
