"""Data sets: the value, reading tables, and the generated sets."""
