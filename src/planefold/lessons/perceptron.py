"""Lesson 1: one neuron, what it can decide, and why networks have layers and slopes."""

from itertools import product

import numpy as np

import planefold as pf
from planefold.lessons.prose import Parts, number, shape, table

TITLE = "One neuron makes a decision"
SUMMARY = "Weights, a threshold, and the simple rule that one neuron can never follow."


# Each gate's two weights and its threshold.
GATES = {"AND": (1, 1, 1.5), "OR": (1, 1, 0.5), "NAND": (-1, -1, -1.5)}
CASES = np.array(list(product([0.0, 1.0], repeat=2)))
XOR = pf.Dataset(CASES, (CASES.sum(axis=1) == 1).astype(int), ("A", "B"), "XOR", ("off", "on"))


def lesson() -> pf.Page:
    return pf.Page(TITLE, *_match(), *_gates(), *_layers(), *_learning())


def _gates_layer(*names: str) -> pf.Layer:
    numbers = np.array([GATES[name] for name in names]).T
    return pf.Layer(numbers[:2], -numbers[2], "step", names=names)


def _match() -> Parts:
    money, team, weather, threshold = 5, 2, 1, 3.5
    neuron = pf.Layer([[money], [team], [weather]], [-threshold], "step", names=("go",))
    match = pf.Network([neuron], ["money", "team", "weather"], ["stay home", "go"])
    yield """
        A nerve cell listens to other cells through its branches. Some signals excite it and some
        calm it, and when the excitement is great enough it *fires*: it sends a pulse of its own.

        An **artificial neuron** borrows that one idea. Numbers come in: its **inputs**. It
        multiplies each by a **weight**, which says how much that input matters, and adds them up.
        If the sum is above its **threshold** it fires, and puts out 1. Otherwise it puts out 0.
        The one below is deciding whether to go to a football match.
        """
    yield pf.views.neuron(match, parts=["cell", "wiring"]).titled(
        "A nerve cell, and the arithmetic that it inspired",
        "In both, signals come in on the left, are gathered in the middle and leave on the right.",
    )
    yield f"""
        The likeness is loose. A living cell has chemistry, timing and thousands of connections,
        and nobody claims that a brain works like this. What we have is a small piece of
        arithmetic, called a **perceptron**. Let us see what it can do.

        ## Shall we go to the match?

        Three things bear on it. Do you have the *money* for a ticket? Is your *team* playing? Is
        the *weather* fine? Each answer is an input: 1 for yes, 0 for no.

        Money matters most, so give it a weight of {money}. The team gets {team} and the
        weather {weather}. Set the threshold at {threshold}. There are only {2**neuron.inputs} kinds
        of day, so we can list what the neuron decides on every one.
        """
    yield pf.views.neuron(match, parts=["wiring", "table"]).titled(
        "Going to the match", "The table lists every kind of day, and marks the one you have set."
    )
    yield f"""
        Money alone gives {money}, which is above {threshold}. Team and weather together give only
        {team + weather}. So this neuron fires exactly when there is money.

        > **Try this.** Switch *money* off, and *team* and *weather* on. Lower the *threshold* to
        > {team + weather}. You still stay home, because the sum must be strictly above it. Go any
        > lower, and you are off to the match without a penny.

        Most books say the same thing another way. Asking whether the sum is above {threshold} is
        asking whether the sum *minus* {threshold} is above zero. That extra number, here
        {number(neuron.bias[0])}, is the **bias**. It is just minus the threshold: the higher the
        bias, the more readily the neuron fires.
        """


def _gates() -> Parts:
    yield f"""
        ## A neuron draws a line

        Take just two inputs, A and B, with a weight of {GATES["AND"][0]} each and a threshold of
        {GATES["AND"][2]}. This neuron fires only when A *and* B are on, a rule known as AND.

        With two inputs we can draw a map, with A across and B up. The four cases are the corners
        of a square. The places where the sum equals the threshold make a straight line, and the
        neuron fires on one side of it.
        """
    gate = pf.Network([_gates_layer("AND")], XOR.features)
    yield pf.views.neuron(gate, parts=["table", "line"], names={"AND": "output"}).titled(
        "A rule is a line", "The weights turn the line, and the threshold slides it."
    )
    yield "Other numbers give other rules."
    rules = ["both are on", "either is on, or both", "they are not both on"]
    yield table(
        ["rule", "fires when", "weights", "threshold"],
        (
            [name, rule, f"{number(a)}, {number(b)}", number(threshold)]
            for (name, (a, b, threshold)), rule in zip(GATES.items(), rules, strict=True)
        ),
    )
    yield """
        > **Try this.** Set the sliders for OR, and then for NAND. Now try for a rule called XOR:
        > fire when exactly one input is on. Give it a minute before you read on.
        """


def _layers() -> Parts:
    layers = [_gates_layer("OR", "NAND"), _gates_layer("AND")]
    network = pf.Network(layers, XOR.features, XOR.classes)
    yield """
        ## One line is not always enough

        It cannot be done. XOR wants two opposite corners on one side of the line and the other
        two on the other side, and no straight line does that.

        But "exactly one" means "at least one, *and* not both". We have a neuron for each part of
        that sentence. So let OR and NAND each look at the inputs, and hand their answers to AND.
        """
    yield table(
        ["A", "B", "OR", "NAND", "AND of those two"],
        (map(number, row) for row in np.c_[CASES, layers[0](CASES), network(CASES)]),
    )
    yield "The last column is XOR. Here are the three neurons, wired together."
    yield pf.views.graph(pf.Run(network, XOR), x=[1, 0]).titled(
        "XOR, from three neurons",
        "Each link is a weight. Each circle shows its value for one case, called X.",
    )
    yield f"""
        That is a **neural network**, and its columns have names. On the left is the **input**. On
        the right is the **output layer**, which gives the answer. Any column between is a **hidden
        layer**, since its values are seen only inside the network.

        The input does no arithmetic, so it is not counted as a layer. This network has
        {len(network.layers)} layers, and its shape is written {shape(network)}.
        """


def _learning() -> Parts:
    run = pf.train(XOR, hidden=[2], activation="sigmoid", epochs=1500, learning_rate=0.02)
    yield """
        ## A step cannot tell you which way to go

        We worked those weights out ourselves. A large network has millions, and must find its own.
        The usual way is to ask of each weight: if this were a hair larger, would the network do a
        little better or a little worse? Then nudge it the better way, and ask again. Those hints,
        one for each weight, are called the **gradient**.

        Our neuron's output is a **step**: flat at 0, a jump, then flat at 1. A hair's change to a
        weight almost always changes nothing, so there is no hint to follow. The cure is to smooth
        the step into an S, called the **sigmoid**. Whichever curve turns a neuron's sum into its
        output is its **activation function**.
        """
    yield pf.views.activations(functions=["step", "sigmoid"]).titled(
        "A step and a sigmoid",
        "The sum includes the bias. The slope is how fast the output changes as the sum grows.",
    )
    yield """
        > **Try this.** Slide *Sum* from end to end. The step is flat on both sides of its jump,
        > so its slope stays at zero. The sigmoid always has some slope, and has most in the
        > middle, where the neuron is undecided.

        Here is our XOR network again, with sigmoids, and with random weights to start from. The
        **loss** measures how wrong its answers are, and an **epoch** is one pass through the
        examples. Nobody tells it about OR or NAND.
        """
    yield pf.views.training(run).titled(
        "XOR, learnt by nudges",
        "First the map of A and B; then the same cases, placed by the hidden neurons' outputs, "
        "h1 and h2; then the loss.",
    )
    assert run.history
    first, last = run.history.train_loss[[0, -1]]
    yield f"""
        > **Try this.** Press *Play*. The loss falls from {number(first)} to {number(last, 3)}, as
        > the two hidden neurons move their lines to fence off a band with two opposite corners in
        > it.

        A neuron is a line, layers combine lines, and a slope lets them learn. Everything else is
        built from those three ideas.
        """
