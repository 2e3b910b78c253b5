"""A network as a series of moves of space: the view `warp` and its parts."""
