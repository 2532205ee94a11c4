"""The signals of a pair of documents, and the reasons that they give."""
