"""A model with its data: what every view draws, and the file that holds it."""
