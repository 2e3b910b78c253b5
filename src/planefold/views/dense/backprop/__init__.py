"""One step of gradient descent: the view `backprop` and its parts."""
