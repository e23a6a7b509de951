"""A job's accounts: what may still be spent, what was, and what its models have shown."""

from collections import Counter, defaultdict
from contextlib import suppress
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
        self.searching = True
        self.stop: Failure | None = None

    def usage(self) -> Usage:
        spent, failed = dict(self._spent), dict(self._failed)
        return Usage.total(spent, failed, self._cached_tokens, self._cache_saved)

    def closed_to(self, phase: Phase) -> Failure | None:
        """Why no more requests of this phase may leave."""
        return self.stop or (_SEARCH_ENDED if phase == "search" and not self.searching else None)

    def charge(self, number: int, role: Role, cost: Cost, reply: Completion | Failure) -> None:
        """Finish the journal's entry for a request that reached its provider."""
        self._spent[role] += cost
        if isinstance(reply, Failure):
            self._failed[reply.kind] += 1
        else:
            self._cached_tokens += reply.cached_tokens
            self._cache_saved += reply.cache_saved_usd
        self.journal.finish_call(number, cost, reply)

    def save_quirks(self) -> None:
        self.journal.put("quirks", "", _QUIRKS_BY_MODEL.dump_json(self.quirks).decode())

    def log(self, event: str, **facts: Any) -> None:
        with suppress(OSError):
            self._log.warning(event, **facts)
