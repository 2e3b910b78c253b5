"""Lesson 1: one neuron, what it can decide, and why networks have layers and slopes."""

from itertools import product

import numpy as np

import planefold as pf
from planefold.lessons.figures import trainable, worded
from planefold.lessons.prose import Parts, maths, shape, table
from planefold.numerals import rounded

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
        A nerve cell listens to other cells through its branches, or **dendrites**. At each contact,
        or **synapse**, a signal excites it or calms it. When the excitement is great enough it
        **fires**: it sends a pulse of its own down a long fibre, the **axon**.

        An artificial **neuron** borrows that one idea. Numbers come in: its **inputs**. It
        multiplies each by a **weight**, which says how much that input matters, and adds them up.
        If the sum is above its **threshold** it fires, and its **output** is 1. Otherwise its
        output is 0. The rule that turns the sum into the output is the neuron's **activation**,
        and this all-or-nothing one is called a **step**.

        The neuron below is deciding whether to go to a football match.
        """
    yield worded(
        pf.views.neuron(match, parts=["cell", "wiring"]),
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
        of day, so a **truth table** can list what the neuron decides on every one.
        """
    yield worded(
        pf.views.neuron(match, parts=["wiring", "table"]),
        "Going to the match",
        "The table lists every kind of day, and marks the one you have set.",
    )
    yield f"""
        Money alone gives {money}, which is above {threshold}. Team and weather together give only
        {team + weather}. So this neuron fires exactly when there is money.

        > **Try this.** Switch *money* off, and *team* and *weather* on. Lower the *threshold* to
        > {team + weather}. You still stay home, because the sum must be strictly above it. Go any
        > lower, and you are off to the match without a penny.

        Most books say the same thing another way. Asking whether the sum is above {threshold} is
        asking whether the sum *minus* {threshold} is above zero. That extra number, here
        {rounded(neuron.bias[0])}, is the **bias**. It is just minus the threshold: the higher the
        bias, the more readily the neuron fires.

        **Your turn.** Keep the three weights. Which thresholds make a neuron that goes only when
        there is money *and* your team is playing, whatever the weather?

        ::: Answer
        Money and team give {money + team}, which must be above the threshold. Money and weather
        give {money + weather}, which must not. So take {money + weather}, or anything between that
        and {money + team}.
        :::
        """


def _gates() -> Parts:
    yield f"""
        ## A neuron draws a line

        Take just two inputs, A and B, with a weight of {GATES["AND"][0]} each and a threshold of
        {GATES["AND"][2]}. This neuron fires only when A *and* B are on, a rule known as AND.

        With two inputs we can draw a map, with A across and B up. The four cases are the corners
        of a square, and a dot marked X is the one that you have set. The places where the sum
        equals the threshold make a straight line, and the neuron fires on one side of it.
        """
    gate = pf.Network([_gates_layer("AND")], XOR.features)
    yield worded(
        pf.views.neuron(gate, parts=["table", "line"], names={"AND": "output"}),
        "A rule is a line",
        "The weights turn the line, and the threshold slides it.",
    )
    yield "Other numbers give other rules."
    rules = ["both are on", "either is on, or both", "they are not both on"]
    yield table(
        ["rule", "fires when", "weights", "threshold"],
        (
            [name, rule, f"{rounded(a)}, {rounded(b)}", rounded(threshold)]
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
        (map(rounded, row) for row in np.c_[CASES, layers[0](CASES), network(CASES)]),
    )
    yield f"""
        The last column is XOR. Neurons that are wired together like this make a neural
        **network**, and a column of them is a **layer**. On the left is the input. On the right is
        the **output layer**, which gives the answer. Any column between is a **hidden layer**,
        since its values are seen only inside the network.

        The input does no arithmetic, so it is not counted as a layer. This network has
        {len(network.layers)} layers, and its shape is written {shape(network)}.
        """
    yield worded(
        pf.views.graph(pf.Run(network, XOR), x=[1, 0]),
        "XOR, from three neurons",
        "Each link is a weight. Each circle shows its value for one case, X.",
        unfolded=True,
    )
    yield """
        > **Try this.** Set *A* and *B* both to 1. OR still fires, but NAND stops, and so the
        > answer is off.
        """


def _learning() -> Parts:
    yield """
        ## A step cannot tell you which way to go

        We worked those weights out ourselves. A large network has millions, and must find its own.
        The usual way is to ask of each weight: if this were a hair larger, would the network do a
        little better or a little worse? Then nudge it the better way, and ask again. Those hints,
        one for each weight, are called the **gradient**.

        A step is flat at 0, jumps, and is flat at 1. A hair's change to a weight almost always
        changes nothing, so there is no hint to follow. The cure is an activation that smooths the
        step into an S: the **sigmoid**. For a sum $z$, with the bias included, it is
        """
    yield maths(r"\text{sigmoid}(z) = \frac{1}{1 + e^{-z}}")
    yield f"""
        where $e$ is a fixed number, about {rounded(np.e, 3)}. A sum of zero gives one half. Large
        sums give nearly 1, and very negative ones nearly 0.
        """
    yield worded(
        pf.views.activations(functions=["step", "sigmoid"]),
        "A step and a sigmoid",
        "The slope is how fast the output changes as the sum grows.",
    )
    yield """
        > **Try this.** Slide *Sum* from end to end. The step is flat on both sides of its jump,
        > so its slope stays at zero. The sigmoid's slope is greatest in the middle, where the
        > neuron is undecided, and dwindles on both sides.

        ## Let it find its own weights

        Give the network some examples with their right answers, here XOR's four cases. Each is a
        **row** of a table. One number, the **loss**, measures how wrong its answers are.
        **Training** starts from random weights, and nudges them again and again to lower the loss.
        One pass through all the rows is an **epoch**.

        Here is our XOR network again, with sigmoids. Nobody tells it about OR or NAND. Each neuron
        is drawn as a small map of A and B, shaded more strongly where its output is higher.
        """
    page = {"controls": ["weights", "neurons"], "max_neurons": 3, "speed": 50}
    yield worded(
        trainable(XOR, hidden=[2], activation="sigmoid", learning_rate=0.05, page=page),
        "XOR, learnt by nudges",
        "The large map shows the network's answers. The small one places the same four cases by "
        "the hidden neurons' outputs.",
    )
    yield """
        > **Try this.** Press *Play*. The loss falls, as the hidden neurons fence off a band with
        > two opposite corners in it. Then give *Layer 1* only one neuron, and train again.

        **Your turn.** Why can one hidden neuron never get all four cases right?

        ::: Answer
        One neuron draws one line, and the output neuron sees only how far a case is from that
        line. So the network still cuts the map with one straight line, which gets three of the
        four cases at best.
        :::

        Even with two, some random starts get stuck: *New weights* gives another. But now you have
        it all. A neuron is a line, layers combine lines, and a slope lets them learn.
        """
