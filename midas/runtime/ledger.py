"""A job's accounts: what may still be spent, what was, and what its models have shown."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from midas.config.models import Role
from midas.config.run import BudgetConfig
from midas.llm.calls import Completion, Cost, Phase, Usage
from midas.llm.quirks import Quirks
from midas.logs import file_logger
from midas.mailbox import Failure
from midas.runtime.budget import Budget
from midas.store.journal import Journal

_SEARCH_ENDED = Failure(kind="budget", message="the search has ended")
_QUIRKS_BY_MODEL = TypeAdapter(dict[str, Quirks])


class Ledger:
    """Shared by the callers of all roles. It goes on from where the journal ends."""

    def __init__(self, journal: Path, log: Path, limits: BudgetConfig) -> None:
        self.journal = Journal(journal)
        self._log = file_logger(log)
        earlier = self.journal.usage()
        self._spent = defaultdict(Cost, earlier.by_role)
        self._failed = Counter(earlier.failed_calls)
        self._cached_tokens, self._cache_saved = earlier.cached_tokens, earlier.cache_saved_usd
        self.budget = Budget(limits, sum(self._spent.values(), Cost()))
        learned = _QUIRKS_BY_MODEL.validate_json(self.journal.get("quirks") or "{}")
        self.quirks = defaultdict(Quirks, learned)
        self.refusals = dict(self.journal.items("refusal"))
        self._unwritten: list[tuple[Callable[[], Any], asyncio.Future[Any]]] = []
        self.searching = True
        self.stop: Failure | None = None

    def usage(self) -> Usage:
        spent, failed = dict(self._spent), dict(self._failed)
        return Usage.total(spent, failed, self._cached_tokens, self._cache_saved)

    def closed_to(self, phase: Phase) -> Failure | None:
        """Why no more requests of this phase may leave."""
        return self.stop or (_SEARCH_ENDED if phase == "search" and not self.searching else None)

    async def open_entry(self, request: str, role: Role, worst: Cost) -> int:
        """The number of the journal's entry for a request that is about to leave."""
        number: int = await self._store(partial(self.journal.start_call, request, role, worst))
        return number

    async def charge(
        self, number: int, role: Role, cost: Cost, reply: Completion | Failure
    ) -> None:
        """Finish the journal's entry for a request that reached its provider."""
        self._spent[role] += cost
        if isinstance(reply, Failure):
            self._failed[reply.kind] += 1
        else:
            self._cached_tokens += reply.cached_tokens
            self._cache_saved += reply.cache_saved_usd
        await self._store(partial(self.journal.finish_call, number, cost, reply))

    def keep_refusal(self, request: str, message: str) -> None:
        self.refusals[request] = message
        self.journal.put("refusal", request, message)

    def save_quirks(self) -> None:
        self.journal.put("quirks", "", _QUIRKS_BY_MODEL.dump_json(self.quirks).decode())

    def log(self, event: str, **facts: Any) -> None:
        with suppress(OSError):
            self._log.warning(event, **facts)

    def _store(self, write: Callable[[], Any]) -> asyncio.Future[Any]:
        """The writes of one turn of the event loop share a commit, which is most of their cost."""
        loop = asyncio.get_running_loop()
        if not self._unwritten:
            loop.call_soon(self._commit)
        self._unwritten.append((write, stored := loop.create_future()))
        return stored

    def _commit(self) -> None:
        batch, self._unwritten = self._unwritten, []
        try:
            with self.journal.transaction():
                results = [write() for write, _ in batch]
        except Exception as error:
            results = [error] * len(batch)
        for (_, stored), result in zip(batch, results, strict=True):
            if not stored.cancelled():
                (stored.set_exception if isinstance(result, Exception) else stored.set_result)(
                    result
                )
