"""What cells mean: numbers with their units, gaps and categories, however they are spelt."""
