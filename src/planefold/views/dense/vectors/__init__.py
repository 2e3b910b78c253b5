"""The last layer as vectors: the view `vectors` and its parts."""
