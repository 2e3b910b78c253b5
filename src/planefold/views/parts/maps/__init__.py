"""Flat maps and cubes of a space, and what is drawn under the rows."""
