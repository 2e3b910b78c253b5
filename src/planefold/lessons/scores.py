"""Lesson 4: classes as vectors, scores as dot products, and why layers must bend."""

import numpy as np

import planefold as pf
from planefold.lessons.prose import Parts, formula, number, point, right, shape

TITLE = "A class is an arrow"
SUMMARY = "Scores as shadows, and why a stack of layers is useless without a bend."


CAT, DOG, PET = np.array([[3, 3], [-3, 3], [3, 1]])


def lesson() -> pf.Page:
    scorer = pf.Layer(np.c_[CAT, DOG], [0, 0])
    network = pf.Network([scorer], ["aloofness", "furriness"], ["cat", "dog"])
    pets = pf.Run(network, bounds=np.array([[-4.0, 4.0]] * 2))
    return pf.Page(TITLE, *_one_class(pets), *_two_classes(pets), *_learnt(), *_bends())


def _one_class(pets: pf.Run) -> Parts:
    score, length, threshold = pets.network(PET)[0, 0], np.hypot(*CAT), 15
    products = " + ".join(f"{number(w)} × {number(x)}" for w, x in zip(CAT, PET, strict=True))
    yield f"""
        Describe an animal by two numbers: how aloof it is, and how furry. Zero is average, and
        less than average is negative. A list of numbers like this is a **vector**, and we can draw
        it as a point, or as an arrow from zero to that point.

        A class can be a vector too. Cats are aloof and furry, so let *cat* be {point(CAT)}. To
        see how catlike an animal X at {point(PET)} is, multiply the matching numbers and add:
        {products} = {number(score)}. This is the **dot product**, and the result is X's **score**
        for cat. It is just the sum that a neuron makes, with the class's vector as its weights.

        The dot product has a picture. Go from X straight to the arrow's line, meeting it at a
        right angle. The place where you land is X's *foot*, and the stretch from zero to the foot
        is X's shadow on the arrow, or **projection**.
        """
    yield pf.views.vectors(pets, only="cat", x=PET).titled(
        "A score is a shadow", "The score is the length of X's shadow times the arrow's length."
    )
    yield f"""
        The shadow is {number(score / length, 3)} long and the arrow {number(length, 3)}. Multiply
        them, and there is {number(score)} again.

        > **Try this.** Drag X straight towards its foot, and out the other side. The foot stays
        > put, and so does the score. Now drag X to the bottom left. The shadow falls behind zero,
        > so its length counts as negative, and so does the score: most unlike a cat.

        To get a yes or a no, pick a **threshold**, and say "cat" when the score is above it. The
        places that score exactly the threshold make the long dashed line, square to the arrow.

        > **Try this.** Put X back near {point(PET)}, and raise *Threshold* to {threshold}. The
        > line slides out along the arrow, and X is no longer catlike enough.
        """


def _two_classes(pets: pf.Run) -> Parts:
    cat, dog = pets.network(PET)[0]
    yield f"""
        ## The largest score wins

        Dogs are furry too, but far from aloof: let *dog* be {point(DOG)}. Now X casts a shadow on
        each arrow, and we need no threshold. It scores {number(cat)} for cat and {number(dog)} for
        dog, and the larger score wins.
        """
    yield pf.views.vectors(pets, x=PET).titled(
        "Two arrows, two scores", "The shade shows which class has the larger score."
    )
    yield f"""
        > **Try this.** Drag X to the bottom of the map, a little right of the middle. Both scores
        > are negative, yet cat wins, by being the less bad. There is no answer for "neither".

        It is tempting to read a wide gap between scores as "very likely". But make both arrows ten
        times as long, and the gap at {point(PET)} grows from {number(cat - dog)} to
        {number(10 * (cat - dog))}. No decision changes, and we know nothing new about the animal.
        Scores put the classes in order. A gap between them is not a likelihood.
        """


def _learnt() -> Parts:
    slope = pf.train(pf.dataset("slope", rows=200), hidden="none")
    blobs = pf.train(pf.dataset("blobs", rows=240), hidden="none", epochs=60)
    yield """
        ## When the score is the answer

        Sometimes we want an amount, such as a price, and not a class. That is called
        **regression**, and it is even simpler. There is one arrow, and the score itself is the
        output. The arrow points the way in which the amount grows fastest. A *bias*, one fixed
        number added to the score, sets the amount at zero.
        """
    yield pf.views.vectors(slope, standardise=False, x=[0.1, 0.8]).titled(
        "One arrow predicts an amount", "Each example is coloured by its true amount, y."
    )
    yield """
        ## Arrows that learn

        We chose the cat and dog arrows ourselves. In training they start at random. Each example
        then pulls its own class's arrow a little towards itself, and pushes the others away, the
        harder the more wrong the scores were.
        """
    yield pf.views.vectors(blobs, training=True, x=[0.6, 0.3]).titled(
        "Three arrows find their classes",
        "Each tip leaves a trail. An epoch is one pass through the examples.",
    )
    yield f"""
        > **Try this.** Press *Play*. Each arrow swings round to point at its own cluster, and then
        > grows. By the end, {right(blobs)} points get their largest score from the right arrow.
        """


def _bends() -> Parts:
    moons = pf.dataset("moons", rows=400)
    stack, bent = (
        pf.train(moons, hidden=[8, 2], activation=activation, output="softmax", test_share=0)
        for activation in ("identity", "relu")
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
    yield pf.views.regions(stack).titled(
        "Linear layers still draw a straight border", "Ringed points get the wrong answer."
    )
    yield f"""
        It gets {right(stack)} right, and the border is still straight. A sum of sums is only
        another sum. Multiply everything out, and the stack's {stack.network.parameters.size}
        weights and biases collapse into {single.parameters.size}: one layer, which gives the same
        answer at every point.
        """
    yield formula(single)
    yield """
        Each z is a score. The last line, *softmax*, rescales the scores to be positive and add up
        to 1, and never changes which is largest.

        ## One small bend

        To stop the collapse, put something between the layers that is not a sum. The simplest
        choice is **ReLU**: keep a positive score, and replace a negative one by zero.
        """
    yield pf.views.activations(functions="relu").titled(
        "ReLU", "Flat to the left of zero, and unchanged to the right."
    )
    yield f"""
        Train the same {shape(bent.network)} stack with ReLU after each hidden layer, and it gets
        {right(bent)} right. Its last layer is still just two arrows. But they no longer score the
        raw measurements. They score **hidden features**, which the earlier layers have made, and
        among those the moons have come apart.
        """
    yield pf.views.vectors(bent).titled(
        "With ReLU, the hidden features part the moons",
        "X is shown among the inputs, and again among the hidden features, where the arrows live.",
    )
    yield """
        > **Try this.** In the first panel, drag X from one moon to the other. As it crosses the
        > bent border there, it crosses a straight one among the hidden features.

        Even a very large classifier ends this way: layers that make features, and then one arrow
        for each class.
        """
