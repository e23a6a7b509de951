"""Bring the records of an earlier release's run folder to today's format."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from midas.conclusion.figures import final_test
from midas.conclusion.sentences import verdict_sentence
from midas.config.models import Price
from midas.prompt.template import RULES_HEADING, Prompt
from midas.store.journal import Journal, Records
from midas.store.records import Conclusion
from midas.store.state import RunState
from midas.store.testing import answers_of

_RULES = re.compile(rf"\n*{RULES_HEADING}((?:\n\d+\. .*)+)")


def migrated(journal: Journal) -> Records:
    """The journal's records as this release would have written them. Nothing is changed on disk."""
    records = journal.records()
    for start, migrate in _MIGRATIONS.items():
        if journal.format <= start:
            migrate(records, journal)
    return records


def _structure_prompts_and_stages(records: Records, journal: Journal) -> None:
    """Format 1 had one record for all stages, and halved the scores of cut-off outputs."""
    setup, facts = (
        json.loads(records["setup"][""]),
        json.loads(records.pop("facts", {}).get("", "{}")),
    )
    seed = Prompt(**setup["seed"])
    start = seed.but(rules=tuple(setup["policy"]["static"]))
    is_users = json.loads(records["settings"][""]).get("prompt")
    setup |= {"start": start.model_dump(), "users_words": start.text if is_users else ""}
    records["setup"][""] = json.dumps(setup)
    for key, text in records["candidate"].items():
        candidate = json.loads(text)
        prompt = _with_rules_apart(Prompt(**candidate["prompt"]), start.rules)
        records["candidate"][key] = json.dumps(candidate | {"prompt": prompt.model_dump()})
    for kind in ("search outcome", "final outcome"):
        for key, text in records[kind].items():
            if (outcome := json.loads(text))["cut_off"]:
                scores = {name: 2 * score for name, score in outcome["scores"].items()}
                records[kind][key] = json.dumps(outcome | {"scores": scores})
    # Their forms have changed. The replies, which were paid for, stay.
    records.pop("request", None)
    counts = ("seconds", "search_seconds", "failures", "learned_rules", "extensions")
    tally = {name: facts[name] for name in counts if name in facts}
    if facts.get("best"):
        tally["selected"] = {"best": facts["best"]}
    records["tally"][""] = json.dumps(tally)
    for name, result in _stages(facts, setup, seed.id, journal.path.parent).items():
        records["stage"][name] = json.dumps(result)
    if facts.get("finished") and "conclusion" not in records["stage"]:
        conclusion = _concluded_again(RunState(journal, records), facts)
        records["stage"]["conclusion"] = conclusion.model_dump_json()


def _with_rules_apart(prompt: Prompt, users_rules: tuple[str, ...]) -> Prompt:
    """The same requests, with the rules that were pasted into the template as values."""
    if not (found := _RULES.search(prompt.template)) or prompt.system:
        return prompt
    rules = re.findall(r"\n\d+\. (.*)", found[1])
    apart = Prompt(
        messages=({"role": "user", "content": _RULES.sub("", prompt.template, count=1).strip()},),
        rules=tuple(rule for rule in rules if rule in users_rules),
        guidance=tuple(rule for rule in rules if rule not in users_rules),
        examples=prompt.examples,
        answer_tag=prompt.answer_tag,
    )
    return apart if apart.id == prompt.id else prompt


def _stages(
    facts: dict[str, Any], setup: dict[str, Any], seed: str, folder: Path
) -> dict[str, Any]:
    stages: dict[str, Any] = {}
    if facts.get("objective"):
        stages["scoring"] = {name: facts[name] for name in ("objective", "judge_check", "notes")}
    if not facts.get("strategy_done"):
        return stages
    best, ended = facts["best"] or seed, {"stopped_because": facts["stopped_because"]}
    plain = facts["without_examples"]
    frozen = facts["before_suffix"] or best
    stages["search"] = {"best": frozen} | ended
    stages["finalists"] = {"best": frozen, "static": plain or seed, "without_examples": plain}
    if facts["suffix_done"]:
        stages["suffix"] = stages["finalists"] | {"best": best} | ended
    with suppress(OSError, ValueError, KeyError):
        if facts["finished"]:
            result = json.loads((folder / "result.json").read_bytes())
            kept, said = Prompt(**result["prompt"]), {*setup["notes"], *facts["notes"]}
            stages["conclusion"] = {
                name: result[name] for name in ("test", "generation", "summary")
            } | {
                "prompt": kept.id,
                "static": kept.id if kept.is_static else plain or seed,
                "notes": [note for note in result["notes"] if note not in said],
            }
    return stages


def _concluded_again(state: RunState, facts: dict[str, Any]) -> Conclusion:
    """From the stored test outcomes, for a finished run that has lost its result file."""
    setup, objective = state.setup, state.objective
    assert objective is not None
    roles = {"seed": setup.seed.id, "best": state.best.id}
    roles |= {name: facts[name] for name in ("without_examples", "before_suffix") if facts[name]}
    answers = {name: answers_of(state, each) for name, each in roles.items()}
    price = facts["generator_price"] and Price(**facts["generator_price"])
    test = final_test(setup.splits.test, answers, objective, setup.fields, price)
    kept, summary = state.best, "The search has finished, and its winner was not tested."
    if test:
        # That release gave up its winner only for a verdict of `worse`.
        tested = test.prompts["seed" if test.verdict == "worse" else "best"]
        kept, summary = tested.prompt, verdict_sentence(test, objective.name, tested)
    return Conclusion(
        prompt=kept.id,
        static=kept.id if kept.is_static else facts["without_examples"] or setup.seed.id,
        test=test,
        generation=facts["generation"],
        summary=summary,
        notes=("result.json was missing or damaged, so the figures were worked out again.",),
    )


_MIGRATIONS: dict[int, Callable[[Records, Journal], None]] = {1: _structure_prompts_and_stages}
