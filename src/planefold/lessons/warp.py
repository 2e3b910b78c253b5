"""Lesson 5: a network as a function, made of moves that bend space."""

import numpy as np

import planefold as pf
from planefold.lessons.prose import Parts, number, point, right, shape, table

TITLE = "A network bends space"
SUMMARY = "Stretch, slide and squash, over and over, until two spirals come apart."


W, B = np.array([[2, np.sqrt(2)], [1, np.sqrt(2)]]), np.array([-1, -1])


def lesson() -> pf.Page:
    return pf.Page(TITLE, *_function(), *_one_layer(), *_spirals(), *_any_curve())


def _function() -> Parts:
    patients = pf.dataset("heart")
    run, patient = pf.train(patients, hidden=[3]), np.round(patients.X.mean(axis=0))
    yield f"""
        A **function** is anything that takes numbers in and gives numbers out, the same way every
        time. A neural network is a function, and nothing more.

        This one takes {len(patients.features)} measurements of a patient and gives one number, the
        probability of heart disease. For the patient shown, X, it gives
        {number(run.network(patient)[0, 0])}. The patients that it learnt from are invented, so it
        has no medical meaning.
        """
    yield pf.views.graph(run, x=patient).titled(
        "Measurements in, a probability out", "Each circle shows its value for the patient X."
    )
    yield """
        > **Try this.** Open *Set X feature by feature*, and raise the *age*. The probability of
        > disease climbs. Put the age back, and the old answer returns.

        The diagram shows the wiring, but gives little feeling for what the function *does*. For
        that, we will keep to two numbers, which make a point on a sheet, and watch where each
        point goes.
        """


def _one_layer() -> Parts:
    # A Layer multiplies rows, so a matrix that acts on columns goes in transposed.
    layer = pf.Layer(W.T, B, "tanh")
    start = np.array([1, 1])
    ((total, end),) = pf.Network([layer]).trace(start)
    (a, b), (c, d) = ([number(w) for w in row] for row in W)
    yield f"""
        ## One layer, three moves

        A layer of two neurons takes a point (x1, x2) and gives a new point. Its weights make a
        small table, or **matrix**, called W, with a row for each neuron. Its biases make a pair,
        b. We will use these, where {b} stands for √2:

        ```
        W = [ {a}  {b} ]    b = [ {number(B[0])} ]
            [ {c}  {d} ]        [ {number(B[1])} ]
        ```

        1. **Multiply by W.** Write the point as a column, and each row of W makes one new number
           from it: {a}·x1 + {b}·x2, and {c}·x1 + {d}·x2. This turns and stretches the sheet.
        2. **Add b.** This slides the whole sheet, without changing its shape.
        3. **Apply tanh** to each number. It is an S-shaped curve, which leaves small numbers almost
           alone and squashes all the rest to between −1 and 1.

        In short, the layer is tanh(Wx + b). Here is the journey of one point, and then of them all.
        """
    stops = {"start": start, "times W": total - B, "plus b": total, "after tanh": end}
    yield table(list(stops), [map(point, stops.values())])
    ring = pf.dataset("ring", rows=300)
    sheet = pf.Run(pf.Network([layer], ring.features, ring.classes), ring)
    yield pf.views.warp(sheet, stage=0, names={"core": "neuron 1", "ring": "neuron 2"}).titled(
        "One layer moves the whole sheet",
        "A grid and some points ride along. The camera follows, so watch the numbers on the axes.",
    )
    yield """
        > **Try this.** Press *Play*, and watch the grid. Through the first two moves its lines
        > stay straight, parallel and evenly spaced. Only tanh bends them.
        """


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
        point {first} and the other to {second}. Training finds each W and b. The last layer leaves
        out tanh. Since every layer has two numbers, the picture shows all that happens.
        """
    yield pf.views.warp(two, stage=0).titled("Two spirals, carried to two points")
    yield f"""
        > **Try this.** Press *Play*, then drag the slider back and forth. Look for a move that
        > cuts or tears the sheet. There is none: it is only turned, stretched, slid and squashed.

        In the end, {right(two)} points lie nearer to their own target than to the other. The same
        three moves can part three spirals. This is a second network of the same shape,
        {shape(three.network)}, with a target for each arm.
        """
    yield pf.views.warp(three, stage=0).titled("Three spirals, carried to three points")
    yield f"""
        It gets {right(three)} right. Now give every place on the original sheet the colour of the
        target that it ends nearest to. Borders that are straight at the end of the journey curl
        around the arms at its start.
        """
    yield pf.views.regions(three).titled(
        "The borders, seen from the start", "The shade is the network's answer at each place."
    )


def _any_curve() -> Parts:
    yield """
        ## Almost any function

        How far can this go? Give a network one input and one output, and ask it to follow a wavy
        curve. Each hidden neuron supplies one S-shaped bend, which training can move, widen and
        flip. The output adds the bends up. The score R² is 0 for a flat guess at the average, and
        1 for a perfect fit. It is measured on *test rows*, examples kept out of training.
        """
    wave = pf.train("wave", hidden="none")
    yield pf.views.capacity(wave, hidden=[1, 2, 4, 8, 16]).titled(
        "More neurons, a closer fit", "Each panel is a network with one hidden layer."
    )
    yield """
        With enough neurons, a network can come as close as you like to any unbroken curve over a
        limited range, and the same holds with many inputs. This is called **universal
        approximation**. It promises that good weights exist. It does not promise that training
        will find them, or that the network will be right far from its examples.

        So a network is a function, built from simple moves, that can be bent into nearly any
        shape. Learning is the search for the shape that fits.
        """
