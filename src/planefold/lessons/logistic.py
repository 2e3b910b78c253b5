"""Lesson 3: a network as logistic regressions that feed one another."""

import planefold as pf
from planefold.lessons.prose import Parts, formula, number, right, shape

TITLE = "From one curve to a network"
SUMMARY = "Logistic regressions that feed one another, and how an error teaches them all."


def lesson() -> pf.Page:
    band = _trained("band", 2)
    return pf.Page(TITLE, *_one_curve(), *_band(band), *_passes(band), *_stripe(), *_ring())


def _data(name: str) -> pf.Dataset:
    return pf.dataset(name, rows=120 if name == "band" else 400)


def _trained(name: str, hidden: int) -> pf.Run:
    return pf.train(_data(name), hidden=[hidden], activation="sigmoid", test_share=0)


def _one_curve() -> Parts:
    band = _data("band")
    is_high = (band.labels == "ends") & (band.X[:, 0] > 0)
    high = pf.Dataset(band.X, is_high.astype(int), band.features, classes=("no", "yes"))
    easy, run = (pf.train(data, hidden="none", test_share=0) for data in (high, band))
    yield """
        Suppose that we measure one thing, x, and want to say yes or no. Multiply x by a weight,
        add a bias, and pass the sum through the *sigmoid*, an S-shaped curve that runs from
        0 to 1. Read the result as the probability of yes. Statisticians call this **logistic
        regression**. It is also exactly one neuron.

        *Training* tunes the weight and bias to fit some examples. That works well when more of x
        always makes a yes more likely.
        """
    yield pf.views.regions(easy).titled(
        "One logistic regression",
        "First the examples, shaded by the answer given there. Then the probability of yes.",
    )
    yield """
        But think of bath water: too cold is bad, and so is too hot. In the next data, the answer
        is yes only in the *middle*, and no at both *ends*.
        """
    yield pf.views.regions(run).titled(
        "One logistic regression fails", "Ringed examples get the wrong answer."
    )
    yield f"""
        A sigmoid can rise or it can fall, but it cannot rise and then fall. With no good choice,
        training leaves it close to one half everywhere, and it gets {right(run)} examples right.
        That is little better than tossing a coin.
        """


def _band(run: pf.Run) -> Parts:
    hidden = run.network.layers[0]
    low, high = map(number, sorted(-hidden.bias / hidden.weights[0]))
    yield """
        ## Two curves, and a third to combine them

        Each half of the question is easy. One logistic regression can watch for x being too low,
        and another for too high. A third can take their two answers as *its* inputs, and say
        yes when neither objects. We train all three together.
        """
    yield pf.views.regions(run).titled(
        "Three logistic regressions succeed",
        "The first two, h1 and h2, each watch one end. The third, the output, combines them.",
    )
    yield f"""
        One curve switches at x = {low} and the other at x = {high}. Together they get
        {right(run)} right. Here is the whole thing, with the numbers that training found. Look for
        the two sigmoids nested inside the third.
        """
    yield formula(run.network)
    yield f"""
        That is hard to read, and with a few more curves it would be hopeless. So we draw it. Each
        sigmoid becomes a circle, and each weight a link. The formula turns out to be a
        {shape(run.network)} neural network, whose two inner sigmoids are the *hidden layer*.
        """
    yield pf.views.graph(run).titled(
        "The formula, as a diagram",
        "The numbers are those of the formula. Each circle shows its value for one input, X.",
    )
    yield """
        > **Try this.** Open *Set X feature by feature*, and slide *x* from end to end. In the
        > middle, the output is near 1. Towards each end, one hidden neuron flips and shuts it off.
        """


def _passes(run: pf.Run) -> Parts:
    yield f"""
        ## Forward, then backward

        Working through the diagram from left to right is called **forward propagation**. It gives
        an answer. Comparing that with the right answer gives the **loss**, a number that is large
        when the network is badly wrong.

        **Backward propagation** then shares out the blame, from right to left. A neuron that
        pushed the answer the wrong way, through a strong link, gets more of it. At the end we know
        how the loss would change with each of the {run.network.parameters.size} weights and
        biases. That is the *gradient*, and each of them takes a small step the way that lowers
        the loss.
        """
    yield pf.views.backprop(run, stage=0).titled(
        "One step of learning", "The same network before training, meeting one example, or row."
    )
    yield """
        > **Try this.** Press *Play*, or move the slider a stage at a time. Values flow to the
        > right and blame flows back to the left. After the weights move, the loss is lower.

        Training is that step, over and over.
        """


def _stripe() -> Parts:
    run = _trained("stripe", 2)
    yield f"""
        ## Two inputs: curves become surfaces

        Now give each point two measurements, and let the yeses lie in a diagonal *stripe*. A
        {shape(run.network)} network gets {right(run)} right, by the same trick.
        """
    yield pf.views.regions(run).titled(
        "A stripe needs two lines", "The shade is the network's answer at each place."
    )
    yield """
        Draw a neuron's output as a height above its two inputs, and its S-curve becomes a surface:
        a low plain, a smooth cliff and a high plain. The hidden neurons' cliffs run along the two
        edges of the stripe. The output neuron has a cliff of its own, over *their* two outputs.
        """
    yield pf.views.surfaces(run).titled("Each neuron is a smooth cliff")
    yield """
        > **Try this.** Turn the first surface until you look along its cliff. There is the
        > S-curve again.

        There is another way to see it. The hidden layer takes a point's two numbers and gives back
        two new ones, each between 0 and 1. So it *moves* every point to somewhere in a square of
        side 1, the **unit square**.
        """
    yield pf.views.moves(run).titled("The hidden layer moves the points into the unit square")
    yield """
        > **Try this.** Press *Play*. The stripe gathers in one corner, and its two sides go to two
        > other corners.

        Once they are there, one straight line is enough, and the output neuron draws it.
        """
    yield pf.views.space(run).titled(
        "In the square, one line parts the classes", "Each axis is a hidden neuron's output."
    )


def _ring() -> Parts:
    two, three = _trained("ring", 2), _trained("ring", 3)
    yield f"""
        ## A ring needs a third dimension

        Last, put one class inside the other. Two lines cannot close a fence around the core, and a
        {shape(two.network)} network gets only {right(two)} right. Three lines can make a triangle,
        and a {shape(three.network)} network gets {right(three)}.
        """
    yield pf.views.lines(three, areas=True).titled("Three hidden neurons fence in the core")
    yield """
        Three hidden neurons give each point three new numbers, so now the points move into the
        **unit cube**. The core gathers in one corner, and the ring is pulled away from it towards
        the others. The output neuron is a flat plane that slices that corner off.
        """
    yield pf.views.space(three).titled(
        "In the cube, one plane parts the classes", "Each axis is a hidden neuron's output."
    )
    yield """
        > **Try this.** Turn the cube. Face on, the plane is a lid over the core's corner. Edge on,
        > it is a line with the core on one side and the ring on the other.

        The last neuron was a plain logistic regression every time. The hidden layer's whole job
        was to hand it a problem that it could solve.
        """
