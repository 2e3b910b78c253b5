"""The parts of a network that trains in the page."""
