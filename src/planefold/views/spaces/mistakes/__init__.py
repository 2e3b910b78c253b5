"""Where a model goes wrong: the view `mistakes` and its parts."""
