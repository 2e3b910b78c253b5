"""Painting scenes: stills, films and pages."""
