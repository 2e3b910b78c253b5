"""A network that trains in the page: the view `live` and its parts."""
