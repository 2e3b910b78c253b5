"""Running any model on rows, and keeping what its blocks make of them."""
