"""A tree with what is known about it, as JSON, text and Graphviz. Nothing recurses, so any depth will do."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from cardiorules.rules.tree import SLACK, Tree

FORMAT_VERSION = 1


@dataclass(frozen=True)
class TreeView:
    tree: Tree
    facts: dict[str, Any]

    def to_bytes(self) -> bytes:
        return orjson.dumps({"format_version": FORMAT_VERSION, "tree": self.tree.to_json(), "facts": self.facts})

    @classmethod
    def from_bytes(cls, data: bytes) -> "TreeView":
        stored = orjson.loads(data)
        return cls(Tree.from_json(stored["tree"]), stored["facts"])

    @property
    def sizes(self) -> dict[str, int]:
        return {"leaves": int(np.count_nonzero(self.tree.feature < 0)), "nodes": len(self.tree)}

    def as_json(self) -> bytes:
        tree, pieces, previous = self.tree, [], -1
        for node, depth in self.walk():
            if depth <= previous:
                pieces.append(b"]}" * (previous - depth + 1) + b",")
            weight, errors = self._weight_and_errors(node)
            fields = {
                "id": node,
                "condition": tree.condition_into(node).to_json() if node else None,
                "class": tree.classes[tree.labels[node]],
                "weight": weight,
                "errors": errors,
                "class_weights": tree.weights[node].tolist(),
                "children": [],
            }
            pieces.append(orjson.dumps(fields).removesuffix(b"]}"))
            previous = depth
        root = orjson.Fragment(b"".join(pieces) + b"]}" * (previous + 1))
        return orjson.dumps({**self.sizes, "classes": tree.classes, **self.facts, "root": root})

    def as_text(self) -> str:
        """In the layout of Quinlan's program and of J48."""
        lines = [] if len(self.tree) > 1 else [f": {self.leaf_text(0)}"]
        for node, depth in self.walk():
            if node:
                leaf = f": {self.leaf_text(node)}" if self.tree.feature[node] < 0 else ""
                lines.append("|   " * (depth - 1) + self.tree.condition_into(node).text + leaf)
        return "\n".join(lines) + "\n"

    def as_graphviz(self) -> str:
        tree, lines = self.tree, ["digraph tree {"]
        for node, _ in self.walk():
            if tree.feature[node] < 0:
                lines.append(f"  n{node} [shape=box, label={_quoted(self.leaf_text(node))}];")
            else:
                lines.append(f"  n{node} [label={_quoted(tree.features[tree.feature[node]].name)}];")
            if node:
                _, op, value = tree.condition_into(node)
                lines.append(f"  n{tree.parent[node]} -> n{node} [label={_quoted(f'{op} {value}')}];")
        return "\n".join([*lines, "}\n"])

    def walk(self) -> Iterator[tuple[int, int]]:
        """Nodes and their depths, each node before its children."""
        children, pending = self.tree.children.tolist(), [(0, 0)]
        while pending:
            node, depth = pending.pop()
            yield node, depth
            pending += [(child, depth + 1) for child in reversed(range(children[node], children[node + 1]))]

    def leaf_text(self, node: int) -> str:
        weight, errors = self._weight_and_errors(node)
        shown = [weight, errors] if errors > SLACK else [weight]
        rounded = "/".join(str(int(number * 100 + 0.5) / 100) for number in shown)
        return f"{self.tree.classes[self.tree.labels[node]]} ({rounded})"

    def _weight_and_errors(self, node: int) -> tuple[float, float]:
        weights = self.tree.weights[node].tolist()
        return sum(weights), sum(weights) - weights[self.tree.labels[node]]


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;").replace("\n", "\\n") + '"'
