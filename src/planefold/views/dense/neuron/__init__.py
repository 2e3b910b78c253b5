"""One neuron, taken out of its network: the view `neuron` and its parts."""
