"""Views that need a dense network's weights."""
