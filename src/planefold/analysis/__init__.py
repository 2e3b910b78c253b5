"""Facts about a network on data."""
