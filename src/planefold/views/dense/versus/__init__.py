"""A contest between classes: the view `versus` and its parts."""
