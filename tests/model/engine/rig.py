"""One leaf of the engine beside its twin, reached through the kernels that the model runs."""

import numpy as np

from csarf.engine.layout import Poisson
from csarf.engine.rng import poisson_tables
from csarf.forest.model import Model
from csarf.forest.parameters import Parameters
from csarf.inputs.encoding import encode_dict
from csarf.inputs.features import Feature, Features
from tests.model.twins.tree import Node

ALWAYS_ONE = Poisson(np.array([0.0, 1.0]), np.zeros_like(poisson_tables(1).guide))


class Rig:
    """A tree that sees every feature, learns each row once, and splits only when told to."""

    def __init__(self, numbers="", categories=""):
        features = [Feature(name, name in categories) for name in numbers + categories]
        self.model = Model(
            Parameters(n_models=1, max_features=1, strategy="global"), Features(features)
        )
        self.forest = self.model.forest
        self.forest.rules = self.forest.rules._replace(poisson=ALWAYS_ONE, max_leaves=1)
        self.twin = Node()
        self.twin.chosen = set(numbers + categories)

    def learn(self, x, label, weight=1.0):
        self.model.test_then_train(self._rows(x), np.int8([label]), np.float64([weight]))
        self.twin.observe(x, int(label), weight)

    def learn_and_try_to_split(self, x, label):
        self.forest.rules = self.forest.rules._replace(max_leaves=2)
        self.forest.trees.leaves["since_attempt"] = 50
        self.learn(x, label)

    def answer(self, x):
        rows = self._rows(x)
        fraud = self.forest.predict(self.model.features.align(*rows)).fraud.item()
        return None if np.isnan(fraud) else fraud

    def naive_bayes(self, x):
        self.forest.trees.leaves["bayes_lead"] = 0
        return self.answer(x)

    def _rows(self, x):
        return encode_dict(x, self.model.features.is_category)
