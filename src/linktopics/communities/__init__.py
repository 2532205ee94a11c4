"""Communities: the weighted stochastic block model, and the joint model of words and links."""
