"""The table of documents, and the gate through which every estimator takes its input."""
