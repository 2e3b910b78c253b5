"""Lesson 2: neurons as lines among fruit, and a hidden layer as a new space."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, compress, product

import numpy as np

import planefold as pf
from planefold.lessons.figures import activations, at_x, plain_names, trainable, verdict, worded
from planefold.lessons.prose import Parts, right, shape, table
from planefold.numerals import rounded
from planefold.scene import take

TITLE = "Sorting fruit with lines"
SUMMARY = "How lines share out a map, and how a hidden layer draws a better map."


def lesson() -> pf.Page:
    fruit = pf.dataset("fruit")
    each = pf.train(fruit, hidden="none", output="sigmoid")
    return pf.Page(
        TITLE,
        *_fruit(fruit, each),
        *_if_else(fruit, each.network),
        *_line_each(fruit, each),
        *_hidden(fruit),
        *_planes(_without_pears(fruit)),
    )


def _without_pears(fruit: pf.Dataset) -> pf.Dataset:
    kept, names = fruit.labels != "pear", fruit.classes[:2]
    return pf.Dataset(fruit.X[kept], fruit.y[kept], fruit.features, fruit.label, names)


def _fruit(fruit: pf.Dataset, each: pf.Run) -> Parts:
    kinds = {str(name): fruit.X[fruit.labels == name] for name in fruit.classes}
    yield f"""
        Here is a crate of {len(fruit)} apples, oranges and pears. We know two things about each,
        its weight and its diameter. Such measurements are called **features**, and the kinds that
        we want to tell apart are **classes**. The table gives each class's average, give or take
        its usual spread.
        """
    yield table(
        ["class", "weight", "diameter"],
        (
            [name, *map("{:.0f} ± {:.0f} {}".format, rows.mean(0), rows.std(0), ["g", "cm"])]
            for name, rows in kinds.items()
        ),
    )
    yield """
        Use the two features as a place on a map, and each fruit becomes a point. Now a new fruit
        arrives, with no label. Call it X. What is it?
        """
    yield worded(
        pf.views.data(each, neighbours=5, x=[145, 5.5]),
        "A crate of fruit, and a stranger",
        "Each point is one fruit, or row of data. X is joined to the fruit most like it.",
    )
    two = pf.train(_without_pears(fruit), hidden="none")
    line = pf.views.lines(two)
    yield """
        > **Try this.** Drag X from one cluster to the next, and watch its neighbours' vote change.

        Asking the neighbours works, but you must keep the whole crate to do it. A network keeps
        only a few lines.

        ## Two classes, one line

        Put the pears aside. A neuron multiplies each feature by a number, adds the results, and
        adds one more number, its bias. That sum is zero along a straight line. In front of the
        line, where the arrows point, the sum is positive and the neuron fires. Training
        moves the line, a nudge at a time, until it suits the examples.
        """
    yield worded(
        line,
        "One neuron parts apples from oranges",
        "In front of the line it says orange.",
        readout=[verdict(line, two.network)],
    )
    yield f"""
        This line gets {right(two)} right. The clusters touch, so a few strays are to be expected.
        """


def _if_else(fruit: pf.Dataset, each: pf.Network) -> Parts:
    lines, ends = each.layers[0], [0, 2]
    asks = pf.Layer(lines.weights[:, ends], lines.bias[ends], "step", names=("apple?", "pear?"))
    rule = pf.Layer([[1, -1, -1], [0, -1, 1]], [-0.5, 0.5, -0.5], "step")
    run = pf.Run(pf.Network([asks, rule], fruit.features, fruit.classes), fruit)
    yield """
        ## Three classes, two lines

        Bring back the pears. One line can fence off the apples and another the pears, and a small
        rule does the rest: *if* X is in front of the apple line, it is an apple; *else if* it is
        in front of the pear line, it is a pear; *else* it is an orange.
        """
    figure = pf.views.lines(run, areas=True, x=[140, 7])
    yield worded(
        figure,
        "Two lines and a rule",
        "An orange is whatever lies behind both lines.",
        readout=[verdict(figure, run.network)],
    )
    yield f"""
        That gets {right(run)} right. But we wrote the rule ourselves, by looking at the picture.
        We would like a method that needs no looking.
        """


def _line_each(fruit: pf.Dataset, each: pf.Run) -> Parts:
    lines = each.network.layers[0]
    steps = replace(each.network, layers=(replace(lines, activation="step"),))
    pairs = map(list, combinations(range(3), 2))
    corners = [np.linalg.solve(lines.weights[:, pair].T, -lines.bias[pair]) for pair in pairs]
    gap = np.mean(corners, axis=0)
    apple, orange, pear = (steps(fruit.X) != np.eye(3)[fruit.y]).sum(axis=0)
    yield """
        ## One line for each class

        The obvious plan is to give each class a neuron of its own, trained to fire for that class
        and for no other.
        """
    figure = pf.views.lines(pf.Run(steps, fruit), x=gap)
    firing = at_x(figure, steps)[0][1] @ np.array([4, 2, 1])
    yield worded(
        figure,
        "Three lines, and a gap",
        "Each neuron says only yes or no.",
        readout=[take(list(_sides(fruit.classes)), firing), verdict(figure, steps)],
    )
    outputs = each.network(gap)[0]
    said = ", ".join(f"{c} {rounded(v, 3)}" for c, v in zip(fruit.classes, outputs, strict=True))
    yield f"""
        Two things go wrong. The oranges sit between the others, so their line has no good place:
        it has {orange} fruit on the wrong side, where the apple line has {apple} and the pear line
        {pear}. And the triangle in the middle is in front of *no* line. There, every neuron says
        0. It is a tie, and a tie goes to the first class, {fruit.classes[0]}, for no good reason.

        ## The most active line wins

        So let a neuron say more than yes or no, with the S-shaped sigmoid as its activation. Its
        output is one half on the line, nearer to 1 the further in front, nearer to 0 the further
        behind, and never quite either. The higher it is, the more **active** the neuron.

        Now even in the triangle the neurons differ. In its middle they say {said}. The most active
        wins, so the answer there is {each.network.predict(gap)[0]}.
        """
    figure = pf.views.lines(each, x=gap, areas=True)
    live = activations(fruit.classes, at_x(figure, each.network)[0][1])
    yield worded(
        figure,
        "The same lines, with sigmoids",
        "A line thickens as its neuron grows more active for X. The shade shows which class wins.",
        readout=[verdict(figure, each.network), live],
    )
    yield f"""
        > **Try this.** Drag X around inside the triangle. The winner changes, though its output
        > never reaches one half. Then drag X deep among the pears, and see their line thicken.

        Every place now has an answer, and {right(each)} fruit get the right one. Yet the orange
        line is as awkward as ever.
        """


def _sides(classes: Sequence[object]) -> Iterator[str]:
    """Where X lies, for each pattern of the three neurons' outputs, counted in binary."""
    for pattern in product([False, True], repeat=3):
        names = [f"the {name} line" for name in compress(classes, pattern)]
        yield f"X is in front of {' and '.join(names)}" if names else "X is behind all three lines"


def _hidden(fruit: pf.Dataset) -> Parts:
    run = pf.train(fruit, hidden=[2], activation="sigmoid", output="sigmoid")
    yield f"""
        ## A better map

        Our if-else rule knew something useful: an orange is what is neither apple nor pear. A
        network can find that out. Put a hidden layer of two neurons between the features and
        the three class neurons, making a {shape(run.network)} network, and train them all at once.

        Nobody tells the hidden neurons what to do. But one comes to fire for apples and the other
        for pears, so we may call their outputs *appleness* and *pearness*. Those two numbers
        are a place on a new map, the **activation space**.
        """
    figure = pf.views.probe(run, x=[130, 6])
    hidden = at_x(figure, run.network)[0][1]
    names = ["appleness", "pearness"]
    if run.network.layers[0](fruit.X[fruit.labels == "apple"]).mean(axis=0).argmax():
        names.reverse()
    yield worded(
        figure,
        "The same fruit, on two maps",
        "The hidden neurons draw lines on the first map, and the class neurons on the second. "
        "The diagram's numbers are rounded.",
        readout=[
            verdict(figure, run.network),
            activations(names, hidden),
            figure.scene.status[-1],
        ],
    )
    yield f"""
        On the new map the apples crowd into one corner and the pears into another. The oranges,
        being neither, have the corner by zero to themselves. Now each class can be cut off by a
        line of its own, even the oranges, and {right(run)} are right.

        > **Try this.** On the first map, drag X from the apples, through the oranges, to the
        > pears. On the second, it runs along one edge of the square, turns the corner at zero,
        > and runs along the next.

        This is what hidden layers are for. They move the data to where straight lines will do.
        You can watch it happen. Here is the same network, before any training.
        """
    shared = {"hidden": [2], "activation": "sigmoid", "output": "sigmoid", "learning_rate": 0.02}
    yield worded(
        trainable(fruit, **shared, page={"controls": "weights", "speed": 15}),
        "Train it yourself",
        "Each neuron is drawn as a small map of the fruit. The last hidden layer's picture is the "
        "activation space.",
    )
    yield """
        > **Try this.** Press *Play*. In the activation space, the three kinds of fruit drift apart
        > into three corners. Press *New weights* and play again: they come apart in another way,
        > and nearly all are still right.
        """


def _planes(fruit: pf.Dataset) -> Parts:
    sugar = np.random.default_rng(0).normal(np.where(fruit.labels == "apple", 14, 11), 1)
    sweet = replace(
        fruit, X=np.c_[fruit.X, sugar], features=(*fruit.features, "sugar (g)"), schema=()
    )
    yield """
        ## From lines to planes

        Go back to apples and oranges, and measure a third feature, say sugar. The map becomes a
        room. A neuron's sum is now zero on a flat **plane**, and it fires on one side of that.
        """
    one = pf.train(sweet, hidden="none")
    cube = pf.views.lines(one)
    yield worded(
        cube,
        "With three features, a neuron is a plane",
        "It fires on the side that its arrow points to.",
        readout=[verdict(cube, one.network)],
    )
    # Two classes are trained with one output. Its mirror image gives the apples a neuron too.
    *hidden, output = pf.train(sweet, hidden=[4, 4], activation="sigmoid").network.layers
    both = pf.Layer(output.weights * [-1, 1], output.bias * [-1, 1], "sigmoid")
    deep = pf.Network([*hidden, both], sweet.features, sweet.classes)
    inputs, first, second, last = deep.sizes
    yield """
        > **Try this.** Turn the cube until you see the plane edge on. It is a line again, with
        > apples on one side and oranges on the other.

        With four features or more we cannot draw it, but the arithmetic is the same, and the flat
        cut is called a **hyperplane**. Every neuron is one, in the space made by the layer before
        it. So you can read any network's diagram as a count of cuts.
        """
    graph = pf.views.graph(pf.Run(deep, sweet), names=plain_names(deep))
    yield worded(
        graph,
        f"A {shape(deep)} network",
        "Hidden neurons are called h1, h2 and so on. A circle shows its value for X, rounded.",
    )
    yield f"""
        **Your turn.** How many hyperplanes does this network have, and what does each cut?

        ::: Answer
        Every circle but the inputs is a neuron. So {first} planes cut the space of {inputs}
        features. Their outputs make a space with {first} axes, which {second} hyperplanes cut.
        Those make another, cut by the last {last}. That is {deep.hyperplanes} hyperplanes in all,
        and nothing else.
        :::
        """
