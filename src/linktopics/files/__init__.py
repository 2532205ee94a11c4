"""What every reader shares: its options, a user's files, and the account of what was left out."""
