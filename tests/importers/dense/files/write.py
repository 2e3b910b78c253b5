"""Writes the fixtures that need an old library. Run it where that library is installed.

    python write.py keras_2_3      # Keras 2.3.1 on TensorFlow 1.15.0, Python 3.7
    python write.py keras_2_13     # Keras 2.13.1 on TensorFlow 2.13.1, Python 3.11
    python write.py sklearn_1_6    # scikit-learn 1.6.1, Python 3.11

Each writes its models, and a JSON file of some rows and what the library gives for them.
"""

import json
import sys
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
X = np.random.RandomState(0).normal(size=(30, 3)).round(2)


def keras_2_3():
    import keras
    from keras.layers import BatchNormalization, Dense, Dropout

    # With no input_shape, the model is built by its first fit.
    model = keras.Sequential([Dense(4, activation="relu"), BatchNormalization(), Dropout(0.5)])
    model.add(Dense(2, activation="softmax"))
    model.compile("sgd", "sparse_categorical_crossentropy")
    model.fit(X, X[:, 0] > 0, verbose=0)
    model.save(str(HERE / "keras_2_3.h5"), include_optimizer=False)
    return {"version": keras.__version__, "outputs": model.predict(X).tolist()}


def keras_2_13():
    import keras
    from keras.layers import BatchNormalization, Dense, Dropout

    inner = keras.Sequential([Dense(3, "tanh"), Dense(3, "selu"), Dense(3, "softsign")])
    parts = [Dense(3, "relu"), BatchNormalization(), Dropout(0.5), Dense(3, "mish"), inner]
    parts += [BatchNormalization(), *(Dense(3, "tanh") for _ in range(5)), Dense(2, "softmax")]
    model = keras.Sequential([keras.Input((3,)), *parts])
    for weight in model.weights:
        if len(weight.shape) == 1:
            weight.assign(np.random.uniform(0.1, 1, weight.shape))
    model.save(str(HERE / "keras_2_13.keras"))
    return {"version": keras.__version__, "outputs": model.predict(X, verbose=0).tolist()}


def sklearn_1_6():
    """The fitted attributes, as a pickle would restore them."""
    import sklearn
    from sklearn.linear_model import LogisticRegression

    models = []
    for classes, options in [
        (3, {"multi_class": "ovr"}),
        (3, {"solver": "liblinear"}),
        (3, {}),
        (2, {"multi_class": "multinomial"}),
        (2, {}),
    ]:
        model = LogisticRegression(**options).fit(X, X[:, :classes].argmax(axis=1))
        state = {name: np.asarray(value).tolist() for name, value in vars(model).items()}
        models.append({"state": state, "outputs": model.predict_proba(X).tolist()})
    return {"version": sklearn.__version__, "models": models}


if __name__ == "__main__":
    name = sys.argv[1]
    facts = {"X": X.tolist(), **globals()[name]()}
    (HERE / (name + ".json")).write_text(json.dumps(facts) + "\n")
