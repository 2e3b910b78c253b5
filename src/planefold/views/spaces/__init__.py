"""Views that need only a run's spaces and answers."""
