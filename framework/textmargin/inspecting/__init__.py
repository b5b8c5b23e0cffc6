"""Looking at data before training: inspect and convert."""
