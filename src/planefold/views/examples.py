"""What a view draws when it is given no run."""

from planefold.network import Layer, Network

# Going to a match. Money outweighs the threshold, and the other two together do not.
MATCH = Network(
    [Layer([[5], [2], [1]], [-3.5], "step", names=("go",))],
    ["money", "team", "weather"],
    ["stay home", "go"],
)
# One layer of each activation that a beginner meets.
CLASSICS = Network([Layer([[1]], [0], name) for name in ("step", "sigmoid", "tanh", "relu")])

EXAMPLES = {"neuron": MATCH, "activations": CLASSICS}
