"""A tree with what is known about it, as JSON, text and Graphviz. Nothing recurses, so any depth will do."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import orjson

from cardiorules.rules.tree import SLACK, Tree
from cardiorules.runtime.values import Json

FORMAT_VERSION = 1

# The JSON that ends a node: first its list of children, then the node itself.
_CLOSE_NODE = b"]}"


@dataclass(frozen=True)
class TreeView:
    """A tree as it is stored and shown."""

    tree: Tree
    facts: Json
    """Further fields of the tree's JSON, such as its criterion and its accuracy."""

    def to_bytes(self) -> bytes:
        """The tree and its facts in the form in which they are stored."""
        return orjson.dumps({"format_version": FORMAT_VERSION, "tree": self.tree.to_json(), "facts": self.facts})

    @classmethod
    def from_bytes(cls, data: bytes) -> "TreeView":
        """Rebuild a view from the `data` that `to_bytes` gave."""
        stored = orjson.loads(data)
        return cls(Tree.from_json(stored["tree"]), stored["facts"])

    @property
    def sizes(self) -> dict[str, int]:
        """The number of leaves and the number of nodes."""
        return {"leaves": int(np.count_nonzero(self.tree.feature < 0)), "nodes": len(self.tree)}

    def as_json(self) -> bytes:
        """The tree as nested JSON, with its sizes and facts.

        orjson limits the depth of nesting, so each node is written separately and left open for its children.
        """
        pieces = []
        open_nodes = 0
        for node, depth in self.walk():
            # Only the node's ancestors stay open. If any other is closed, a sibling comes before this node.
            if open_nodes > depth:
                pieces.append(_CLOSE_NODE * (open_nodes - depth) + b",")
            pieces.append(orjson.dumps(self._childless_json(node)).removesuffix(_CLOSE_NODE))
            open_nodes = depth + 1
        pieces.append(_CLOSE_NODE * open_nodes)
        root = orjson.Fragment(b"".join(pieces))
        return orjson.dumps({**self.sizes, "classes": self.tree.classes, **self.facts, "root": root})

    def _childless_json(self, node: int) -> Json:
        tree = self.tree
        weight, errors = self._weight_and_errors(node)
        return {
            "id": node,
            "condition": tree.condition_into(node).to_json() if node else None,
            "class": tree.classes[tree.labels[node]],
            "weight": weight,
            "errors": errors,
            "class_weights": tree.weights[node].tolist(),
            "children": [],
        }

    def as_text(self) -> str:
        """The tree as indented text, in the layout of Quinlan's program and of J48."""
        if len(self.tree) == 1:
            return f": {self.leaf_text(0)}\n"
        lines = []
        for node, depth in self.walk():
            if node == 0:
                continue
            line = "|   " * (depth - 1) + self.tree.condition_into(node).text
            if self.tree.feature[node] < 0:
                line += f": {self.leaf_text(node)}"
            lines.append(line)
        return "\n".join(lines) + "\n"

    def as_graphviz(self) -> str:
        """The tree in Graphviz's DOT language."""
        tree = self.tree
        lines = ["digraph tree {"]
        for node, _ in self.walk():
            if tree.feature[node] < 0:
                lines.append(f"  n{node} [shape=box, label={_quoted(self.leaf_text(node))}];")
            else:
                feature = tree.features[tree.feature[node]]
                lines.append(f"  n{node} [label={_quoted(feature.name)}];")
            if node:
                _, op, value = tree.condition_into(node)
                edge_label = _quoted(f"{op} {value}")
                lines.append(f"  n{tree.parent[node]} -> n{node} [label={edge_label}];")
        lines.append("}")
        return "\n".join(lines) + "\n"

    def walk(self) -> Iterator[tuple[int, int]]:
        """Yield each node and its depth, depth first, with a node before its children."""
        children = self.tree.children.tolist()
        pending = [(0, 0)]
        while pending:
            node, depth = pending.pop()
            yield node, depth
            for child in reversed(range(children[node], children[node + 1])):
                pending.append((child, depth + 1))

    def leaf_text(self, node: int) -> str:
        """The class of the leaf `node`, with its weight and any errors, as in `yes (12.0/1.5)`."""
        weight, errors = self._weight_and_errors(node)
        label = self.tree.classes[self.tree.labels[node]]
        if errors > SLACK:
            return f"{label} ({_rounded(weight)}/{_rounded(errors)})"
        return f"{label} ({_rounded(weight)})"

    def _weight_and_errors(self, node: int) -> tuple[float, float]:
        class_weights = self.tree.weights[node].tolist()
        weight = sum(class_weights)
        errors = weight - class_weights[self.tree.labels[node]]
        return weight, errors


def _rounded(weight: float) -> float:
    """A weight to two decimals. Halves go up, as in J48, whereas `round` would take them to the even digit."""
    return int(weight * 100 + 0.5) / 100


def _quoted(text: str) -> str:
    """Text as a DOT string. Graphviz would otherwise interpret backslashes and HTML entities."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;").replace("\n", "\\n")
    return f'"{escaped}"'
