"""Lesson 4: classes as vectors, scores as dot products, and why layers must bend."""

from itertools import count
from typing import Any

import numpy as np

import planefold as pf
from planefold.arrays import Numeric
from planefold.lessons.figures import at_x, listed, trainable, verdict, worded
from planefold.lessons.prose import Parts, maths, point, right, shape, weighted_sum
from planefold.numerals import rounded
from planefold.scene import join, number

TITLE = "A class is an arrow"
SUMMARY = "Scores as shadows, and why a stack of layers is useless without a bend."


CAT, DOG, FISH, PET = np.array([[3, 3], [-3, 3], [0, -4], [3, 1]])
FEATURES = ("aloofness", "furriness")
STACK: dict[str, Any] = {"hidden": [8, 2], "output": "softmax", "test_share": 0}


def lesson() -> pf.Page:
    scorer = pf.Layer(np.c_[CAT, DOG], [0, 0])
    network = pf.Network([scorer], FEATURES, ["cat", "dog"])
    pets = pf.Run(network, bounds=np.array([[-4.0, 4.0]] * 2))
    return pf.Page(TITLE, *_one_class(pets), *_two_classes(pets), *_learnt(), *_bends())


def _scores(figure: pf.Figure, network: pf.Network) -> list[Numeric]:
    """A readout of the winner and every score, which calls none of them a probability."""
    scores = number(at_x(figure, network)[-1][0], 2)
    return [verdict(figure, network), join("Scores: ", listed(network.classes, scores))]


def _against_threshold(figure: pf.Figure, network: pf.Network) -> list[Numeric]:
    """A readout that compares the cat's score with the threshold, as both are printed."""
    score, level = at_x(figure, network)[0][0][0], figure.scene.controls["threshold"]
    length, texts = np.hypot(*CAT), (number(score, 2), number(level, 2))
    side = np.where((score > level) & (texts[0] != texts[1]), " is above", " is not above")
    shadow = number(score / length, 3)
    return [
        join("The score ", texts[0], side, " the threshold ", texts[1]),
        join("shadow ", shadow, f" × arrow {rounded(length, 3)} ≈ ", texts[0]),
    ]


def _one_class(pets: pf.Run) -> Parts:
    score, length, threshold = pets.network(PET)[0, 0], np.hypot(*CAT), 15
    products = " + ".join(rf"{w} \times {x}" for w, x in zip(CAT, PET, strict=True))
    yield f"""
        Describe an animal by two numbers: how aloof it is, and how furry. Zero is average, and
        less than average is negative. A list of numbers like this is a **vector**, and we can draw
        it as a point, or as an arrow from zero to that point.

        A class can be a vector too. Cats are aloof and furry, so let *cat* be {point(CAT)}. To
        see how catlike an animal X at {point(PET)} is, multiply the matching numbers and add:
        ${products} = {rounded(score)}$. This is the **dot product**, and the result is X's
        **score** for cat. It is just the sum that a neuron makes, with the class's vector as its
        weights.

        The dot product has a picture. Go from X straight to the arrow's line, meeting it at a
        right angle. The place where you land is X's **foot**, and the stretch from zero to the foot
        is X's shadow on the arrow, or **projection**.
        """
    figure = pf.views.vectors(pets, only="cat", x=PET)
    yield worded(
        figure,
        "A score is a shadow",
        "The score is the length of X's shadow times the arrow's length.",
        readout=_against_threshold(figure, pets.network),
    )
    yield f"""
        The shadow is {rounded(score / length, 3)} long and the arrow {rounded(length, 3)}. Multiply
        them, and there is {rounded(score)} again.

        > **Try this.** Drag X straight towards its foot, and out the other side. The foot stays
        > put, and so does the score. Now drag X to the bottom left. The shadow falls behind zero,
        > so its length counts as negative, and so does the score: most unlike a cat.

        To get a yes or a no, pick a threshold, and say "cat" when the score is above it. The
        places that score exactly the threshold make the long dashed line, square to the arrow.

        > **Try this.** Put X back near {point(PET)}, and raise *Threshold* to {threshold}. The
        > line slides out along the arrow, and X is no longer catlike enough.
        """


def _two_classes(pets: pf.Run) -> Parts:
    cat, dog = pets.network(PET)[0]
    yield f"""
        ## The largest score wins

        Dogs are furry too, but far from aloof: let *dog* be {point(DOG)}. Now X casts a shadow on
        each arrow, and we need no threshold. It scores {rounded(cat)} for cat and {rounded(dog)}
        for dog, and the larger score wins.
        """
    figure = pf.views.vectors(pets, x=PET)
    yield worded(
        figure,
        "Two arrows, two scores",
        "The shade shows which class has the larger score.",
        readout=_scores(figure, pets.network),
    )
    yield f"""
        > **Try this.** Drag X to the bottom of the map, a little right of the middle. Both scores
        > are negative, yet cat wins, by being the less bad. There is no answer for "neither".

        It is tempting to read a wide gap between scores as "very likely". But make both arrows ten
        times as long, and the gap at {point(PET)} grows from {rounded(cat - dog)} to
        {rounded(10 * (cat - dog))}. No decision changes, and we know nothing new about the animal.
        Scores put the classes in order. By itself, a gap between them is not a probability.

        **Your turn.** Where on the map do cat and dog tie?

        ::: Answer
        Write $a$ for aloofness and $f$ for furriness. A tie means ${CAT[0]}a + {CAT[1]}f =
        {DOG[0]}a + {DOG[1]}f$, and so $a = 0$. That is the upright line through zero, half-way
        between the arrows.
        :::
        """


def _wrong_at_first() -> pf.Run:
    """The first start in which every arrow is more than a right angle from its own class."""
    centres, y = np.array([CAT, DOG, FISH]), np.arange(180) % 3
    # At this size the arrows and the animals fit one picture, each at its true length.
    X = np.random.default_rng(0).normal(centres[y] / 3, 1 / 3)
    data = pf.Dataset(X, y, FEATURES, "animal", ("cat", "dog", "goldfish"))
    options = {"hidden": "none", "epochs": 40, "restarts": 1, "test_share": 0}
    runs = (pf.train(data, seed=seed, **options) for seed in count())
    return next(run for run in runs if (run.at(0).layers[0].weights.T * centres).sum(1).max() < 0)


def _learnt() -> Parts:
    slope = pf.train(pf.dataset("slope", rows=200), hidden="none")
    animals = _wrong_at_first()
    yield """
        ## When the score is the answer

        Sometimes we want an amount, such as a price, and not a class. That is called
        **regression**, and it is even simpler. There is one arrow, and the score itself is the
        output. The arrow points the way in which the amount grows fastest. The bias, added to
        the score, sets the amount at zero.
        """
    figure = pf.views.vectors(slope, standardise=False, x=[0.1, 0.8])
    amount = number(at_x(figure, slope.network)[0][0][0], 2)
    yield worded(
        figure,
        "One arrow predicts an amount",
        "Each example is coloured by its true amount, y.",
        readout=[join("X's score, and so the answer, is y = ", amount)],
    )
    yield """
        ## Arrows that learn

        We chose the cat and dog arrows ourselves. In training they start at random. Each example
        then pulls its own class's arrow a little towards itself, and pushes the others away, the
        harder the more wrong the scores were. Here are cats, dogs and goldfish, and a recording of
        training from an unlucky start, in which no arrow points at its own class.
        """
    figure = pf.views.vectors(animals, training=True, standardise=False, x=PET / 2)
    yield worded(
        figure.at(checkpoint=0),
        "Three arrows find their classes",
        "Each tip leaves a trail. A score is X's shadow times the arrow's length, plus a bias.",
    )
    yield f"""
        > **Try this.** Press *Play*. Each arrow swings round to point at its own cluster, and then
        > grows. By the end, {right(animals)} animals score highest on their own arrow.
        """


def _bends() -> Parts:
    moons = pf.dataset("moons", rows=400)
    stack, bent = (
        pf.train(moons, **STACK, activation=activation) for activation in ("identity", "relu")
    )
    single = stack.network.collapsed()
    yield f"""
        ## Where arrows fail

        The border between two arrows' classes is always straight. But the two moons below hook
        into each other, and no straight border parts them.

        Perhaps more layers would help? Take some scores, treat them as a new vector, and score
        that in turn. A layer that only multiplies and adds is called **linear**. Here is a stack
        of {len(stack.network.layers)} of them, in the shape {shape(stack.network)}.
        """
    yield worded(
        pf.views.regions(stack),
        "Linear layers still draw a straight border",
        "Ringed points get the wrong answer.",
    )
    yield f"""
        It gets {right(stack)} right, and the border is still straight. A sum of sums is only
        another sum. Multiply everything out, and the stack's {stack.network.parameters.size}
        weights and biases collapse into {single.parameters.size}: one layer, which gives the same
        answer at every point.
        """
    columns = zip(moons.classes, single.layers[0].weights.T, single.layers[0].bias, strict=True)
    yield maths(*(rf"\text{{{c}}} &= {weighted_sum(w, ['x_1', 'x_2'], b)}" for c, w, b in columns))
    yield """
        Those are the two moons' scores: two arrows again, each with a bias.

        ## One small bend

        A linear layer's activation leaves the sum as it is, and is called the **identity**. To stop
        the collapse, use one that bends. The simplest is **ReLU**: keep a positive sum, and replace
        a negative one by zero.
        """
    yield worded(
        pf.views.activations(functions="relu"),
        "ReLU",
        "Flat to the left of zero, and unchanged to the right.",
    )
    yield "Here is the same stack, untrained, for you to try both ways."
    page = {"controls": ["activation", "weights"], "activations": ["identity", "relu"]}
    yield worded(
        trainable(moons, **STACK, activation="identity", page=page),
        "Straight, or bent",
        "Each neuron is drawn as a small map of x1 and x2.",
    )
    yield f"""
        > **Try this.** Press *Play*. However long you wait, the border stays straight. Now change
        > *Activation* to ReLU. The border bends, and works its way between the moons.

        Our own {shape(bent.network)} stack with ReLU gets {right(bent)} right. Its last layer is
        still just two arrows. But they no longer score the raw measurements. They score **hidden
        features**, which the earlier layers have made, and among those the moons have come apart.
        """
    last = bent.network.neuron_names()[-2]
    names = {name: f"hidden feature {i}" for i, name in enumerate(last, 1)}
    figure = pf.views.vectors(bent, standardise=False, names=names)
    yield worded(
        figure,
        "With ReLU, the hidden features part the moons",
        "X is shown among the inputs, and again among the hidden features, where the arrows live.",
        readout=_scores(figure, bent.network),
    )
    yield """
        > **Try this.** In the first panel, drag X from one moon to the other. As it crosses the
        > bent border there, it crosses a straight one among the hidden features.

        Even a very large network that picks classes ends this way: layers that make features,
        and then one arrow for each class.
        """
