"""Learning from a teacher, such as a language model, and asking it when unsure."""
