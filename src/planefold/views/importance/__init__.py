"""Which columns matter, and how: the view `importance` and its parts."""
