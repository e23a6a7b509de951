"""Ask the critic and the DataPattern agent for candidates, and admit those that are sound."""

from random import Random

from midas.agents.messages import InduceRules, Rated, Revise, WorkedCase
from midas.evaluators.messages import Outcome
from midas.orchestrator.strategies.guards import Guard, is_duplicate, overlong, repaired
from midas.orchestrator.strategies.race.variants import stated_policy
from midas.orchestrator.strategies.race.wording import added, with_rules
from midas.orchestrator.strategies.search import Search
from midas.result import Candidate
from midas.rows import Row
from midas.text import clip

STEP = "race/"
_CASES = 3
_CASE_INPUT_TOKENS = 300
_FAILED_SHOWN = 12
_FAILED_TOKENS = 40
_ROWS_READ_FOR_RULES = 8


class Proposer:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._guard = Guard(search.example_rows)
        self._policy = stated_policy(search)
        self._start = with_rules(search.seed.prompt, self._policy.block()).template

    async def learn_rules(self) -> None:
        """Enter the seed with the rules that a model adds to the counted ones."""
        search, known = self._search, self._policy
        request = InduceRules(
            rows=search.holdout, known=known, read=_ROWS_READ_FOR_RULES, input_tokens=200
        )
        if not (learned := await search.ask("rules", request)):
            return
        read = search.holdout[:_ROWS_READ_FOR_RULES]
        sound = tuple(
            rule for rule in learned.kept if not self._guard.fault(rule, known.block(), read)
        )
        search.adopt_rules(sound)
        self._policy = known.model_copy(update={"learned": known.learned + sound})
        prompt = with_rules(search.seed.prompt, self._policy.block())
        if sound and not self._overlong(prompt.template):
            search.enter(prompt, "learned rules", search.seed)

    def request(self, step: str, parent: Candidate, score: float) -> Revise:
        """A request that shows some of the parent's worst rows, and what has already failed."""
        search = self._search
        outcomes = search.outcomes(parent)
        done = [row for row in search.train if row.id in outcomes]
        scored = [row for row in done if search.objective.covers(outcomes[row.id])]
        worst = sorted(scored, key=lambda row: search.objective.of(outcomes[row.id]))
        worst = worst[: max(_CASES + 1, len(worst) // 2)]
        # Critics that work at once must not all answer the same failures.
        shown = Random(f"{search.config.seed} {step}").sample(worst, min(_CASES, len(worst)))
        return Revise(
            current=Rated(template=parent.prompt.template, score=score),
            cases=tuple(self._case(row, outcomes[row.id]) for row in shown),
            failed=self._failed_changes(parent),
            policy=self._policy.block(),
            input_tokens=_CASE_INPUT_TOKENS,
            sample=step,
        )

    async def propose(self, step: str, request: Revise) -> None:
        """The step's name ends with the id of the parent."""
        search = self._search
        parent = search.candidates[step.rpartition("/")[2]]
        if not (proposal := await search.ask(step, request)):
            return
        prompt = repaired(search, proposal.template, parent.prompt)
        if is_duplicate(search, prompt):
            return
        allowed = f"{parent.prompt.template}\n{self._policy.block()}"
        shown = [case.row for case in request.cases]
        fault = self._overlong(prompt.template) or self._guard.fault(
            prompt.template, allowed, shown
        )
        candidate = search.enter(prompt, "critic", parent, proposal.critique)
        if fault:
            search.drop(candidate, f"rejected, as {fault}")

    def _overlong(self, template: str) -> str | None:
        return overlong(template, self._search.config.race.max_prompt_tokens, self._start)

    def _case(self, row: Row, outcome: Outcome) -> WorkedCase:
        faults = self._policy.violations(outcome.output, row.input)
        if outcome.cut_off:
            faults.append("it ran on until it was cut off")
        if outcome.carried_over:
            faults.append(f"it took {', '.join(outcome.carried_over)} from an example")
        feedback = "; ".join(filter(None, [*faults, outcome.explanation]))
        return WorkedCase(row=row, output=outcome.output or "(nothing)", feedback=feedback)

    def _failed_changes(self, parent: Candidate) -> tuple[str, ...]:
        """Only what each beaten prompt added, which is far shorter than the prompt."""
        candidates = self._search.candidates
        changes = [
            added(
                f"{candidates[each.parent].prompt.template}\n{parent.prompt.template}",
                each.prompt.template,
            )
            for each in candidates.values()
            if each.origin == "critic" and each.parent and each.dropped.startswith("behind")
        ]
        return tuple(clip(" ".join(new), _FAILED_TOKENS) for new in changes if new)[-_FAILED_SHOWN:]
