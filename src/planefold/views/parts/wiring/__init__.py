"""Neurons as circles and edges."""
