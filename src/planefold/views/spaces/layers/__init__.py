"""Every layer's picture of the same rows: the view `layers` and its parts."""
