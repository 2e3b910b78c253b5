"""Lesson 5: a network as a function, made of moves that bend space."""

from dataclasses import replace

import numpy as np

import planefold as pf
from planefold.lessons.figures import plain_names, trainable, worded
from planefold.lessons.prose import Parts, maths, point, right, shape, table
from planefold.numerals import rounded

TITLE = "A network bends space"
SUMMARY = "Stretch, slide and squash, over and over, until two spirals come apart."


W, B = np.array([[2, np.sqrt(2)], [1, np.sqrt(2)]]), np.array([-1, -1])


def lesson() -> pf.Page:
    return pf.Page(TITLE, *_function(), *_one_layer(), *_spirals(), *_lifted(), *_any_curve())


def _function() -> Parts:
    heart = pf.dataset("heart")
    # Without their units, the names fit the diagram.
    names = tuple(name.split(" (")[0] for name in heart.features)
    patients = replace(heart, features=names, schema=())
    run = pf.train(patients, hidden=[3], activation="sigmoid")
    patient = np.round(patients.X.mean(axis=0))
    yield f"""
        A *function* is anything that takes numbers in and gives numbers out, the same way every
        time. A neural network is a function, and nothing more.

        This one takes {len(patients.features)} measurements of a patient and gives one number, the
        probability of heart disease. For the patient shown, X, it gives
        {rounded(run.network(patient)[0, 0])}. The patients that it learnt from are invented, so it
        has no medical meaning.
        """
    yield worded(
        pf.views.graph(run, x=patient, names=plain_names(run.network)),
        "Measurements in, a probability out",
        "Each circle shows its value for the patient X.",
        unfolded=True,
    )
    yield f"""
        > **Try this.** Raise the *age*. The probability of disease climbs. Put the age back to
        > {rounded(patient[0])}, and the old answer returns.

        The diagram shows the wiring, but gives little feeling for what the function *does*. For
        that, we will keep to two numbers, which make a point on a sheet, and watch where each
        point goes.
        """


def _one_layer() -> Parts:
    # A Layer multiplies rows, so a matrix that acts on columns goes in transposed.
    layer = pf.Layer(W.T, B, "tanh")
    start, other = np.array([1, 1]), np.array([1, 0])
    ((total, end),) = pf.Network([layer]).trace(start)
    (a, b), (c, d) = ([r"\sqrt{2}" if w % 1 else rounded(w) for w in row] for row in W)
    yield """
        ## One layer, three moves

        A layer of two neurons takes a point $(x_1, x_2)$ and gives a new point. Its weights make a
        small table, or **matrix**, called $W$, with a row for each neuron. Its biases make a pair,
        $b$. We will use these:
        """
    yield maths(
        rf"W = \begin{{bmatrix}} {a} & {b} \\ {c} & {d} \end{{bmatrix}} \qquad "
        rf"b = \begin{{bmatrix}} {B[0]} \\ {B[1]} \end{{bmatrix}}"
    )
    yield rf"""
        1. *Multiply by* $W$. Each row of $W$ makes one new number from the point:
           ${a}\,x_1 + {b}\,x_2$ and ${c}\,x_1 + {d}\,x_2$. This turns and stretches the sheet.
        2. *Add* $b$. This slides the whole sheet, without changing its shape.
        3. *Apply the activation* to each number. Ours is **tanh**, an S-shaped cousin of the
           sigmoid with its own calculator key. It leaves small numbers almost alone, and squashes
           all the rest to between −1 and 1.

        In short, the layer is $\tanh(Wx + b)$. Here is the journey of one point, and then of them
        all.
        """
    stops = {"start": start, "times W": total - B, "plus b": total, "after tanh": end}
    yield table(list(stops), [map(point, stops.values())])
    ring = pf.dataset("ring", rows=300)
    sheet = pf.Run(pf.Network([layer], ring.features, ring.classes), ring)
    yield worded(
        pf.views.warp(sheet, stage=0, names={"core": "neuron 1", "ring": "neuron 2"}),
        "One layer moves the whole sheet",
        "A grid and some points ride along. The camera follows, so watch the numbers on the axes.",
    )
    yield f"""
        > **Try this.** Press *Play*, and watch the grid. Through the first two moves its lines
        > stay straight, parallel and evenly spaced. Only tanh bends them.

        **Your turn.** Where does the layer take the point {point(other)}?

        ::: Answer
        Times $W$ it is {point(W @ other)}. Plus $b$ it is {point(W @ other + B)}. After tanh it is
        {point(layer(other))}.
        :::
        """


def _whole_journey(run: pf.Run) -> pf.Figure:
    return pf.views.warp(run, stage=0, names=plain_names(run.network))


def _spirals() -> Parts:
    two, three = (
        pf.train(data, hidden=[2] * 4, output="points", test_share=0)
        for data in (pf.dataset("spirals", turns=0.75), pf.dataset("spirals3", turns=0.45))
    )
    assert two.network.targets is not None
    first, second = map(point, two.network.targets)
    yield f"""
        ## Then do it again

        One layer bends the sheet only gently. But what comes out is another sheet of points, so a
        second layer can bend that, and a third the result. Feeding one function into the next is
        called **composition**, and it is all that the *deep* in deep learning means.

        Here are two spirals, which no straight line can part. We ask a network of
        {len(two.network.layers)} layers, each only two neurons wide, to carry one spiral to the
        point {first} and the other to {second}. Those are their **targets**, and they are marked
        at the last move. Training finds each $W$ and $b$, and the last layer leaves out tanh. Since
        every layer has two numbers, the picture shows all that happens.
        """
    yield worded(_whole_journey(two), "Two spirals, carried to two points")
    yield f"""
        > **Try this.** Press *Play*, then drag the slider back and forth. Look for a move that
        > cuts or tears the sheet. There is none: it is only turned, flipped, stretched, slid and
        > squashed.

        In the end, {right(two)} points lie nearer to their own target than to the other. The same
        three moves can part three spirals. This is a second network of the same shape,
        {shape(three.network)}, with a target for each arm.
        """
    yield worded(_whole_journey(three), "Three spirals, carried to three points")
    yield f"""
        It gets {right(three)} right. Now give every place on the original sheet the colour of the
        target that it ends nearest to. Borders that are straight at the end of the journey curl
        around the arms at its start.
        """
    yield worded(
        pf.views.regions(three),
        "The borders, seen from the start",
        "The shade is the network's answer at each place.",
    )


def _lifted() -> Parts:
    ring = pf.dataset("ring", rows=400)
    flat = pf.train(ring, hidden=[2] * 3, test_share=0)
    # A penalty keeps the weights small, and so the bends gentle enough to follow.
    lifted = pf.train(ring, hidden=[3], l2=0.01, test_share=0)
    tight = pf.train(pf.dataset("spirals", turns=1.5), hidden=[3] * 5, l2=0.0003, test_share=0)
    yield f"""
        ## A ring needs a way out

        A point on a sheet takes two numbers to find, so a sheet has two **dimensions**. Some
        patterns cannot be undone in two. Here a core sits inside a ring. Stretching, sliding and
        squashing never tear the ring, so the core stays inside it, and no straight line can part
        them. A network of shape {shape(flat.network)} can only squeeze the ring thin and give up
        on part of it. It gets {right(flat)} right, and more such layers do not open the ring.
        """
    yield worded(_whole_journey(flat), "Two neurons wide, the core stays trapped")
    yield f"""
        Now give one layer three neurons. Each point gets three numbers, so it lies in a cube, and
        the sheet can rise into the third dimension. The shape is now {shape(lifted.network)}.
        """
    yield worded(
        _whole_journey(lifted),
        "Three neurons wide, the core is lifted out",
        "The sheet is see-through, and nearer points are larger.",
    )
    yield f"""
        > **Try this.** Press *Play*, and stop at move 3. The sheet has become a tent, with the
        > core at its peak, and one flat plane cuts the peak off. Drag the picture to turn it: from
        > above, the core is still inside the ring.

        That one cut gets {right(lifted)} right. The extra room helps with spirals too. These wind
        twice as far as the first two, and {len(tight.network.layers) - 1} layers of three neurons
        fold the sheet until a plane gets {right(tight)} right.
        """
    yield worded(_whole_journey(tight), "Tighter spirals, folded in a cube")


def _any_curve() -> Parts:
    yield """
        ## Almost any function

        How far can this go? Give a network one input and one output, and ask it to follow a wavy
        curve. Each hidden neuron supplies one S-shaped bend, which training can move, widen and
        flip. The output adds the bends up. The loss is now the average of the squared misses.

        A number called **R²** says how well the curve fits: 0 for a flat guess at the average, and
        1 for a perfect fit. A network might merely memorise its examples, so we keep some out of
        training. These **test rows** give the honest R², and the **test loss**.
        """
    wave = pf.dataset("wave")
    page = {"controls": ["weights", "neurons"], "goal": 0.95, "speed": 60}
    yield worded(
        trainable(wave, hidden=[2], learning_rate=0.02, test_share=0.2, page=page),
        "Bend a curve to fit",
        "The thick curve is the network's output. Each neuron is drawn as a strip of its outputs "
        "along x.",
    )
    yield """
        > **Try this.** Press *Play*. Two bends cannot follow the wave. Raise *Layer 1* to 8
        > neurons, and they reach the goal. How few will do, if you are patient?

        Here are some that we trained, each the best of a few starts.
        """
    yield worded(
        pf.views.capacity(pf.train(wave, hidden="none"), hidden=[1, 2, 4, 8, 16]),
        "More neurons, a closer fit",
        "Each panel is a network with one hidden layer. The last compares their R².",
    )
    yield """
        With enough neurons, a network can come as close as you like to any unbroken curve over a
        limited range, and the same holds with many inputs. This is called **universal
        approximation**. It promises that good weights exist. It does not promise that training
        will find them, or that the network will be right far from its examples.

        So a network is a function, built from simple moves, that can be bent into nearly any
        shape. Learning is the search for the shape that fits.
        """
