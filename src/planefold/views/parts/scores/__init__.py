"""The last layer's vectors and scores."""
