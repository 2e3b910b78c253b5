"""Lesson 3: a network as logistic regressions that feed one another."""

import numpy as np

import planefold as pf
from planefold.lessons.figures import plain_names, trainable, worded
from planefold.lessons.prose import Parts, maths, right, shape, weighted_sum
from planefold.numerals import rounded

TITLE = "From one curve to a network"
SUMMARY = "Logistic regressions that feed one another, and how an error teaches them all."


def lesson() -> pf.Page:
    return pf.Page(TITLE, *_one_curve(), *_band(), *_passes(), *_stripe(), *_ring())


def _data(name: str) -> pf.Dataset:
    return pf.dataset(name, rows=120 if name == "band" else 400)


def _trained(name: str, hidden: int) -> pf.Run:
    return pf.train(_data(name), hidden=[hidden], activation="sigmoid", test_share=0)


def _one_curve() -> Parts:
    band = _data("band")
    is_high = (band.labels == "ends") & (band.X[:, 0] > 0)
    high = pf.Dataset(band.X, is_high.astype(int), band.features, "answer", ("no", "yes"))
    easy, run = (pf.train(data, hidden="none", test_share=0) for data in (high, band))
    yield """
        Suppose that we measure one thing, $x$, and want to say yes or no. Multiply $x$ by a weight
        $w$, add a bias $b$, and pass the sum through the sigmoid, the S-shaped curve that runs from
        0 to 1. From now on we write the sigmoid as the Greek letter $\\sigma$.
        """
    yield maths(r"y &= \sigma(w\,x + b)", r"\sigma(z) &= \frac{1}{1 + e^{-z}}")
    yield """
        Read $y$ as the **probability** of yes, from 0 for never to 1 for certain. Statisticians
        call this **logistic regression**. It is also exactly one neuron.

        Training tunes $w$ and $b$ to fit some examples. That works well when more of $x$ always
        makes a yes more likely.
        """
    yield worded(
        pf.views.regions(easy),
        "One logistic regression",
        "First the examples, shaded by the answer given there. Then the probability of yes.",
    )
    yield """
        But think of bath water: too cold is bad, and so is too hot. In the next data, the answer
        is yes only in the *middle*, and no at both *ends*.
        """
    yield worded(
        pf.views.regions(run),
        "One logistic regression fails",
        "Ringed examples get the wrong answer.",
    )
    yield f"""
        A sigmoid can rise or it can fall, but it cannot rise and then fall. With no good choice,
        training leaves it close to one half everywhere, and it gets {right(run)} examples right.
        That is little better than tossing a coin.
        """


def _band() -> Parts:
    run = _trained("band", 2)
    hidden, output = run.network.layers
    low, high = map(rounded, sorted(-hidden.bias / hidden.weights[0]))
    yield """
        ## Two curves, and a third to combine them

        Each half of the question is easy. One logistic regression can watch for $x$ being too low,
        and another for too high. A third can take their two answers as *its* inputs, and say
        yes when neither objects. We train all three together.
        """
    yield worded(
        pf.views.regions(run, names=plain_names(run.network)),
        "Three logistic regressions succeed",
        "The first two, h1 and h2, each watch one end. The third, the output, combines them.",
    )
    yield f"""
        One curve switches at $x$ = {low} and the other at $x$ = {high}. Together they get
        {right(run)} right. Here is the whole thing, with the numbers that training found. Look for
        the two sigmoids nested inside the third.
        """
    pairs = zip(hidden.weights[0], hidden.bias, strict=True)
    # Each starts a line, so that the whole fits a phone.
    inner = [rf"\sigma({weighted_sum([w], 'x', b)}) \\ &\quad" for w, b in pairs]
    yield maths(rf"y &= \sigma({weighted_sum(output.weights[:, 0], inner, output.bias[0])})")
    yield f"""
        That is hard to read, and with a few more curves it would be hopeless. So we draw it. Each
        sigmoid becomes a circle, and each weight a link. The formula turns out to be a
        {shape(run.network)} neural network, whose two inner sigmoids are the hidden layer.
        """
    yield worded(
        pf.views.graph(run, x=[0], names=plain_names(run.network)),
        "The formula, as a diagram",
        "The numbers are those of the formula. A circle shows its value for one input, X, rounded.",
        unfolded=True,
    )
    yield """
        > **Try this.** Slide *x* from end to end. In the middle, the output is near 1. Towards each
        > end, one hidden neuron flips and shuts it off.
        """


def _passes() -> Parts:
    x, rate = 0.2, 0.5
    layers = [pf.Layer([[5, -4]], [1, 0.5], "sigmoid"), pf.Layer([[-1], [2]], [-0.5], "sigmoid")]
    network = pf.Network(layers, ["x"], ["ends", "middle"])
    h, y = (outputs[0] for _, outputs in network.trace(np.array([[x]])))
    w, b, v = layers[0].weights[0], layers[0].bias, layers[1].weights[:, 0]
    blame = y[0] - 1
    back = blame * v * h * (1 - h)
    moved = w[1] - rate * x * back[1]

    def n(value: float) -> str:
        return rounded(value, 3).replace("−", "-")

    def times(first: float, *more: float) -> str:
        return r" \times ".join([n(first), *(f"({n(f)})" if f < 0 else n(f) for f in more)])

    yield f"""
        ## Forward, then backward

        How does training know which way to nudge? Follow one nudge, with a calculator. Take a
        network of the same shape, with poor weights, and one row: $x = {x}$, whose right answer is
        *middle*. So the output $y$ should be 1.

        Working through the diagram from left to right is **forward propagation**.
        """
    yield maths(
        *(rf"h_{i + 1} &= \sigma({times(w[i], x)} + {n(b[i])}) = {n(h[i])}" for i in (0, 1)),
        rf"y &= \sigma({weighted_sum(v, ['h_1', 'h_2'], layers[1].bias[0])}) = {n(y[0])}",
    )
    yield rf"""
        The loss is $-\ln p$, where $p$ is the probability given to the right answer, and ln is the
        calculator's natural logarithm key. It is 0 when $p$ is 1, and grows as $p$ shrinks. This
        loss is called **cross-entropy**. Here $p$ is $y$, and the loss is {n(-np.log(y[0]))}.

        **Backward propagation** then works from right to left. It finds the gradient of each sum
        and each weight: how fast the loss would rise if that number grew. Three rules do it, which
        calculus proves and we will take on trust.

        1. The output's sum has the gradient $y$ minus what $y$ should be. Here that is
           ${n(y[0])} - 1 = {n(blame)}$.
        2. A hidden neuron's sum takes the gradient of the sum that it feeds, times the weight
           between them, times the slope of its own sigmoid, which is $h(1 - h)$. For $h_1$ that is
           ${times(blame, v[0], h[0], 1 - h[0])} = {n(back[0])}$.
        3. A weight's gradient is the value at its left end times the gradient at its right. From
           $h_1$ to the output it is ${times(h[0], blame)} = {n(h[0] * blame)}$. A bias has the
           gradient of its own sum.

        Last, every weight and bias moves against its gradient, by that gradient times a small
        number, the **learning rate**. Ours is {rate}.
        """
    yield worded(
        pf.views.backprop(network, x=[x], target="middle", learning_rate=rate, stage=0),
        "One step of learning",
        "The same numbers. Each link, or edge, carries its weight in the first diagram and its "
        "gradient in the second. Under a circle is its bias, or the gradient of its sum.",
    )
    yield rf"""
        > **Try this.** Press *Play*, or move the slider a stage at a time. Values flow to the
        > right and gradients flow back to the left. After the weights move, the loss is lower.

        **Your turn.** Find the gradient of $h_2$'s sum, and then the new weight from $x$ to $h_2$.
        Check both in the figure.

        ::: Answer
        By the second rule, the sum's gradient is ${times(blame, v[1], h[1], 1 - h[1])} =
        {n(back[1])}$. By the third, the weight's is ${times(x, back[1])} = {n(x * back[1])}$. So
        the weight becomes ${n(w[1])} - {times(rate, x * back[1])} = {n(moved)}$.
        :::

        Training is that step, over and over.
        """


def _stripe() -> Parts:
    run = _trained("stripe", 2)
    names = plain_names(run.network)
    yield f"""
        ## Two inputs: curves become surfaces

        Now give each point two features, x1 and x2, and let the yeses lie in a diagonal *stripe*. A
        {shape(run.network)} network gets {right(run)} right, by the same trick.
        """
    yield worded(
        pf.views.regions(run),
        "A stripe needs two lines",
        "The shade is the network's answer at each place.",
    )
    yield """
        Draw a neuron's output as a height above its two inputs, and its S-curve becomes a surface:
        a low plain, a smooth cliff and a high plain. The hidden neurons' cliffs run along the two
        edges of the stripe. The output neuron has a cliff of its own, over *their* two outputs.
        """
    yield worded(
        pf.views.surfaces(run, names=names),
        "Each neuron is a smooth cliff",
        "Height is the neuron's output, and a sample of the rows stand where the neuron puts them.",
    )
    yield """
        > **Try this.** Turn the first surface until you look along its cliff. There is the
        > S-curve again.

        There is another way to see it. The hidden layer takes a point's two numbers and gives back
        two new ones, each between 0 and 1. So it *moves* every point to somewhere in a square of
        side 1, the **unit square**.
        """
    yield worded(
        pf.views.moves(run, names=names).at(progress=0),
        "The hidden layer moves the points into the unit square",
        "For a sample of the points, an arrow runs from the two features to the hidden neurons' "
        "two outputs. The dashed outline is the unit square.",
    )
    yield """
        > **Try this.** Press *Play*. The stripe gathers in one corner, and its two sides go to two
        > other corners.

        Once they are there, one straight line is enough, and the output neuron draws it.
        """
    yield worded(
        pf.views.space(run, names=names),
        "In the square, one line parts the classes",
        "Each axis is a hidden neuron's output.",
    )


def _ring() -> Parts:
    two, three = _trained("ring", 2), _trained("ring", 3)
    names = plain_names(three.network)
    yield """
        ## How many neurons make a fence?

        Last, put one class inside the other: a *core* within a *ring*. This time you do the
        training.
        """
    page = {"controls": ["weights", "neurons"], "max_neurons": 5, "goal": 0.98}
    yield worded(
        trainable(_data("ring"), hidden=[2], activation="sigmoid", learning_rate=0.03, page=page),
        "Build a fence",
        "Each neuron is drawn as a small map of x1 and x2.",
    )
    yield f"""
        > **Try this.** Press *Play*, and wait until the loss stops falling. Two hidden neurons do
        > not reach the goal. Add neurons to *Layer 1*, one at a time, until it is reached.

        ::: How many does it take, and why?
        Three. Two lines cannot close a fence around the core, and even the best
        {shape(two.network)} network that we trained gets only {right(two)} right. Three lines can
        make a triangle.
        :::

        ## Into a cube

        This {shape(three.network)} network gets {right(three)} right.
        """
    yield worded(
        pf.views.lines(three, areas=True, names=names), "Three hidden neurons fence in the core"
    )
    yield """
        Three hidden neurons give each point three new numbers, so now the points move into the
        **unit cube**. The core gathers in one corner, and the ring is pulled away from it towards
        the others. The output neuron is a flat plane that cuts that corner off.
        """
    yield worded(
        pf.views.space(three, names=names),
        "In the cube, one plane parts the classes",
        "Each axis is a hidden neuron's output.",
    )
    yield """
        > **Try this.** Turn the cube. Face on, the plane is a lid over the core's corner. Edge on,
        > it is a line with the core on one side and the ring on the other.

        The last neuron was a plain logistic regression every time. The hidden layer's whole job
        was to hand it a problem that it could solve.
        """
