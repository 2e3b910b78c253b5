"""Each neuron's output over a plane: the view `surfaces` and its parts."""
