"""A network's answer over a plane: the view `regions` and its parts."""
