"""What a request may cost before it leaves, and what it did cost."""

from midas.llm.calls import Completion, Cost
from midas.llm.catalog import CACHE_WRITE_SURCHARGE
from midas.llm.quirks import Quirks
from midas.llm.route import Route
from midas.llm.sizes import most_tokens
from midas.llm.wire import Send
from midas.mailbox import Failure

_UNSEEN_THINKING = 8192


def worst_cost(send: Send, route: Route, quirks: Quirks) -> Cost:
    written = send.output_limit + 2 * quirks.tokens_past_limit
    return _at_most(most_tokens(send.messages), written, route, quirks)


def thinking_margin(route: Route, quirks: Quirks) -> Cost:
    """Some providers let a model think past the limit on its reply, and bill that too."""
    return _at_most(0, _UNSEEN_THINKING, route, quirks) + Cost(calls=-1)


def cost_of(answer: Completion | Failure, worst: Cost, route: Route) -> Cost:
    price = route.info.price
    if isinstance(answer, Failure):
        # A provider bills a request that it worked on, even if its answer never arrived.
        return worst if answer.may_be_billed else Cost.of_call(0, 0, price)
    read, written, usd = answer.input_tokens, answer.output_tokens, answer.usd
    if price and (usd is None or route.model.price):
        usd = price.of(read + answer.cache_write_tokens * CACHE_WRITE_SURCHARGE, written)
    return Cost(calls=1, input_tokens=read, output_tokens=written, usd=usd)


def learn_excess(cost: Cost, send: Send, route: Route, quirks: Quirks) -> None:
    """Allow from now on for whatever an answer cost beyond its limit or its listed price."""
    quirks.tokens_past_limit = max(quirks.tokens_past_limit, cost.output_tokens - send.output_limit)
    price = route.dearest_price(cost.input_tokens)
    listed = price.of(cost.input_tokens, cost.output_tokens) if price else 0
    if listed and cost.usd and cost.usd > listed * quirks.markup * (1 + 1e-9):
        quirks.markup = cost.usd / listed


def _at_most(read: int, written: int, route: Route, quirks: Quirks) -> Cost:
    price = route.dearest_price(read)
    usd = price.of(read, written) * quirks.markup if price else None
    return Cost(calls=1, input_tokens=read, output_tokens=written, usd=usd)
