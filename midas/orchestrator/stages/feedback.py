"""Have reviewers' comments turned into general rules. No comment is pasted into a prompt."""

import re
from contextlib import suppress

from midas.agents.messages import GeneraliseFeedback
from midas.orchestrator.stages.context import Context
from midas.rows import Row
from midas.store.records import FeedbackRules, Setup
from midas.strategies.guards import Guard
from midas.strategies.search import BudgetSpent
from midas.text import fingerprint, words

MOST_COMMENTS = 500
_QUOTED = re.compile(r"[\"“'`]([^\"”'`]+)[\"”'`]")


def commented_rows(setup: Setup) -> list[Row]:
    """One row for each distinct comment that has words, those of earlier runs included."""
    carried = [Row(id=-1, input="", feedback=text) for text in setup.policy.feedback]
    rows = (*setup.comments, *setup.splits.examples, *carried)
    return list({fingerprint(row.feedback): row for row in rows if words(row.feedback)}.values())


async def read_feedback(run: Context) -> FeedbackRules:
    rows, found = commented_rows(run.setup), None
    if not rows:
        return FeedbackRules()
    request = GeneraliseFeedback(rows=tuple(rows[:MOST_COMMENTS]), sample="feedback")
    with suppress(BudgetSpent):
        found = await run.engine.ask(request.sample, request)
    if found is None:
        note = "The patterns model made no rules of the reviewers' comments, so they were not used."
        return FeedbackRules(notes=(note,))
    read = [row.but(input=f"{row.feedback}\n{row.input}") for row in request.rows]
    # What a reviewer puts in quotes, without a number, is wording that they ask for.
    asked_for = " ".join(_QUOTED.findall(" ".join(row.feedback for row in rows if row.references)))
    allowed, guard = run.setup.start.text + re.sub(r"\d", "", asked_for), Guard(read)
    rules = tuple(
        rule for rule in found.kept if words(rule) and not guard.details(rule, allowed, read)
    )
    notes = []
    if left_out := len(found.kept) - len(rules):
        notes.append(f"Left out {left_out} rules from comments, as they named a row's details.")
    if len(rows) > MOST_COMMENTS:
        notes.append(f"Of {len(rows):,} different comments, {MOST_COMMENTS} were read.")
    return FeedbackRules(rules=rules, notes=tuple(notes))
