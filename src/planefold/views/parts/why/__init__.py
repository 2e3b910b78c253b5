"""What the columns contribute to an answer, and what would change it."""
