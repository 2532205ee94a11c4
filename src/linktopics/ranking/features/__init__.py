"""What a signal is made from: queries, their features, and the evidence for a pair."""
