"""Where the page shows each request to an agent, and how much of it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from midas.report.difference import Piece, shortened
from midas.report.tree import CandidateTree, Node
from midas.result import Exchange

CHARACTERS = 1_000_000
"""The room for the steps that led to the best prompt, and the same again for all the others."""


class ShownExchange(NamedTuple):
    role: str
    messages: list[tuple[str, list[Piece]]]
    """Each message's role and text."""
    reply: list[Piece]


class Step(NamedTuple):
    """The exchanges of one step. They stand under `first`, and later candidates link to them."""

    name: str
    number: int
    first: Node | None
    exchanges: list[ShownExchange]


def shown_steps(
    exchanges: Mapping[str, Sequence[Exchange]], tree: CandidateTree
) -> dict[str, Step]:
    """Every step by its name. Where room is short, the longest texts lose their middle."""
    first = {step: node for node in reversed(tree.nodes) for step in node.candidate.steps}
    to_best = {step for node in tree.nodes if node.leads_to_best for step in node.candidate.steps}
    limits: dict[str, int] = {}
    for steps in (exchanges.keys() & to_best, exchanges.keys() - to_best):
        texts = (text for step in steps for each in exchanges[step] for text in _texts(each))
        limits |= dict.fromkeys(steps, longest_allowed(map(len, texts), CHARACTERS))
    return {
        step: Step(step, number, first.get(step), [_shown(each, limits[step]) for each in found])
        for number, (step, found) in enumerate(exchanges.items(), 1)
    }


def longest_allowed(lengths: Iterable[int], room: int) -> int:
    """The highest limit on a single length at which all of them fit the room together."""
    ordered, left = sorted(lengths), room
    for done, length in enumerate(ordered):
        if length > (share := left // (len(ordered) - done)):
            return share
        left -= length
    return room


def _texts(exchange: Exchange) -> list[str]:
    return [*(message["content"] for message in exchange.messages), exchange.reply]


def _shown(exchange: Exchange, limit: int) -> ShownExchange:
    messages = [(each["role"], shortened(each["content"], limit)) for each in exchange.messages]
    return ShownExchange(exchange.role, messages, shortened(exchange.reply, limit))
