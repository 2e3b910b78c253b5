"""What is wrong with a model's layers: the view `health` and its parts."""
