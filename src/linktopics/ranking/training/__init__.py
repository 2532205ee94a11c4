"""Learning the ranker from links that are hidden for the purpose."""
