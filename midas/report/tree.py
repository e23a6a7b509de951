"""The candidates as a tree that stays narrow however deep it is."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from midas.report.difference import Piece, abridged, difference
from midas.result import Candidate


@dataclass(eq=False)
class Node:
    """A candidate with its parent and children. `number` is its place in the order of trying."""

    candidate: Candidate
    number: int
    parent: "Node | None" = field(default=None, repr=False)
    children: list["Node"] = field(default_factory=list, repr=False)
    size: int = 1
    """Itself and all its descendants."""
    leads_to_best: bool = False

    @property
    def main_child(self) -> "Node | None":
        """The child drawn straight below: the one towards the best prompt, or else the largest.

        Only the others are indented, so n candidates nest about log2(n) deep at most.
        """
        return max(self.children, key=lambda child: (child.leads_to_best, child.size), default=None)

    @property
    def branches(self) -> list["Node"]:
        main_child = self.main_child
        return [child for child in self.children if child is not main_child]

    @property
    def path(self) -> list["Node"]:
        """This node, its main child, that one's main child and so on."""
        path = [self]
        while child := path[-1].main_child:
            path.append(child)
        return path

    @property
    def changes(self) -> list[Piece]:
        """Its changes from its parent's messages. A root has its whole text."""
        text = self.candidate.prompt.text
        if not self.parent:
            return [Piece("kept", text)]
        return abridged(difference(self.parent.candidate.prompt.text, text))


class CandidateTree:
    """Candidates in the order tried. One whose parent is not among the earlier ones is a root."""

    def __init__(self, candidates: Sequence[Candidate], best_prompt_id: str) -> None:
        self.nodes: list[Node] = []
        self.by_id: dict[str, Node] = {}
        for candidate in candidates:
            self._add(candidate)
        self.roots = [node for node in self.nodes if not node.parent]
        self.seed = next((n for n in self.nodes if n.candidate.origin == "seed"), None)
        self.best = next((n for n in self.nodes if n.candidate.prompt.id == best_prompt_id), None)
        for node in reversed(self.nodes):
            node.leads_to_best |= node is self.best
            if node.parent:
                node.parent.size += node.size
                node.parent.leads_to_best |= node.leads_to_best

    def _add(self, candidate: Candidate) -> None:
        node = Node(candidate, len(self.nodes) + 1, self.by_id.get(candidate.parent or ""))
        if node.parent:
            node.parent.children.append(node)
        self.nodes.append(node)
        self.by_id[candidate.id] = node
