"""Why one row has its answer: the view `why` and its parts."""
