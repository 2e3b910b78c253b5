"""The panels of the view `mistakes`."""
