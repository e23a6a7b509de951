"""The candidates as a family tree that stays narrow however deep it is."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from midas.report.difference import Piece, difference
from midas.result import Candidate


@dataclass(eq=False)
class Member:
    """A candidate with its relatives. `number` is its place in the order of trying."""

    candidate: Candidate
    number: int
    parent: "Member | None" = field(default=None, repr=False)
    children: list["Member"] = field(default_factory=list, repr=False)
    size: int = 1
    """Itself and all its descendants."""
    leads_to_best: bool = False

    @property
    def heir(self) -> "Member | None":
        """The child drawn straight below: the one towards the best prompt, or else the largest.

        Only the others are indented, so n candidates nest about log2(n) deep at most.
        """
        return max(self.children, key=lambda child: (child.leads_to_best, child.size), default=None)

    @property
    def branches(self) -> list["Member"]:
        heir = self.heir
        return [child for child in self.children if child is not heir]

    @property
    def line(self) -> list["Member"]:
        """This member, its heir, that one's heir and so on."""
        line = [self]
        while heir := line[-1].heir:
            line.append(heir)
        return line

    @property
    def changes(self) -> list[Piece]:
        """Its template, marked with the changes from its parent's."""
        older = (self.parent or self).candidate
        return difference(older.prompt.template, self.candidate.prompt.template)


class Family:
    """Candidates in the order tried. One whose parent is not among the earlier ones is a root."""

    def __init__(self, candidates: Sequence[Candidate], best_prompt_id: str) -> None:
        self.members: list[Member] = []
        self.by_id: dict[str, Member] = {}
        for candidate in candidates:
            self._add(candidate)
        self.roots = [member for member in self.members if not member.parent]
        self.seed = next((m for m in self.members if m.candidate.origin == "seed"), None)
        self.best = next((m for m in self.members if m.candidate.prompt.id == best_prompt_id), None)
        for member in reversed(self.members):
            member.leads_to_best |= member is self.best
            if member.parent:
                member.parent.size += member.size
                member.parent.leads_to_best |= member.leads_to_best

    def _add(self, candidate: Candidate) -> None:
        member = Member(candidate, len(self.members) + 1, self.by_id.get(candidate.parent or ""))
        if member.parent:
            member.parent.children.append(member)
        self.members.append(member)
        self.by_id[candidate.id] = member
