"""From LightGBM's trees to the arrays that the engine scores with."""

import math
from typing import Any

import numpy as np

from csarf.boosting.fitting import Fitted
from csarf.engine.boosted_trees import BOOSTED_NODE, BoostedTrees


def to_arrays(fitted: Fitted) -> BoostedTrees:
    # The prior is a tree of one leaf.
    tops = [tree["tree_structure"] for tree in fitted.booster.dump_model()["tree_info"]]
    tops.append({"leaf_value": fitted.prior})
    nodes: list[Any] = [None] * len(tops)
    categories: list[int] = []

    def place(node: dict[str, Any], at: int) -> tuple[float, int]:
        """Returns the mean value under it, and its count of rows."""
        if "leaf_value" in node:
            nodes[at] = math.inf, node["leaf_value"], at, 0, 0, 0, False
            return node["leaf_value"], max(node.get("leaf_count", 1), 1)
        left, first, feature = len(nodes), len(categories), node["split_feature"]
        nodes.extend([None, None])
        if node["decision_type"] == "==":
            places = [int(text) for text in str(node["threshold"]).split("||")]
            categories.extend(fitted.vocabularies[feature][places].astype(int).tolist())
            threshold, missing_right = 0.0, True
        else:
            threshold, missing_right = node["threshold"], not node["default_left"]
            if node["missing_type"] == "None":  # it saw none, and takes one for a zero
                missing_right = threshold < 0
        n_categories = len(categories) - first
        a, n_a = place(node["left_child"], left)
        b, n_b = place(node["right_child"], left + 1)
        mean = (a * n_a + b * n_b) / (n_a + n_b)
        nodes[at] = threshold, mean, left, first, feature, n_categories, missing_right
        return mean, n_a + n_b

    for at, top in enumerate(tops):
        place(top, at)
    roots = np.arange(len(tops), dtype=np.uint32)
    return BoostedTrees(np.array(nodes, BOOSTED_NODE), roots, np.array(categories, np.uint32))
