"""All that is settled before the first call: splits, measured rules, the seed prompt."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from midas.agents.scorer_templates import check_template
from midas.config.data import DataConfig
from midas.config.models import EMBEDDED_MODEL
from midas.config.prompt import PromptFile
from midas.config.run import Config
from midas.data.splits import Dataset, make_splits, row_keys
from midas.errors import InputError, missing_extra
from midas.evaluators.metrics.field_kinds import settle_fields
from midas.evaluators.metrics.registry import settle_models
from midas.orchestrator.needs import metrics_of, roles_in_use
from midas.orchestrator.review import with_review
from midas.orchestrator.seed import Seed, inherited_seed, own_seed, reads_whole_rows
from midas.prompt.binding import filling
from midas.prompt.source import read_text
from midas.result import Conflict
from midas.rows import Row
from midas.store.folder import StoredRun
from midas.store.records import Setup
from midas.store.settings import program_of
from midas.style.conflicts import conflicts
from midas.style.grounding import contradicted
from midas.style.policy import Policy
from midas.style.rules import Rule
from midas.text import estimate_tokens

_UNLABELLED_OUTPUT_TOKENS = 300


def set_up(config: Config) -> Setup:
    if config.few_shot.embedding and not find_spec("torch"):
        raise missing_extra("few_shot.embedding")
    program_of(config)
    if config.add and not config.start_from:
        raise InputError("--add joins a review to the run that it is about: give --from RUN too")
    folder = config.start_from or config.learn_from
    earlier = StoredRun(folder) if folder else None
    in_use = earlier if config.start_from else None
    written = Policy.from_markdown(read_text(config.policy, "policy")) if config.policy else None
    rules = _users_rules(config, written, earlier)
    reuses_rows = bool(config.add and in_use and _reads_alike(config, in_use))
    if in_use and not config.prompt:
        seed = inherited_seed(config, rules, in_use, reads_table=not reuses_rows)
    else:
        seed = own_seed(config, rules)
        reuses_rows &= bool(in_use and seed.start.inputs == in_use.setup.start.inputs)
    inherited = tuple(sorted(earlier.setup.learned_keys())) if earlier else ()
    if in_use and reuses_rows:
        dataset = Dataset(in_use.setup.splits, 0, 0, in_use.setup.digest)
    else:
        dataset = _split(config, seed.data, inherited)
    splits, corrected, comments = with_review(dataset.splits, config.add, seed.data)
    if not set(inherited).isdisjoint(key for row in splits.test for key in row_keys(row)):
        raise InputError(f"{folder} learned from this run's test rows: use start_from instead")
    known = splits.examples
    policy, opposed = _policy(known, rules, written, earlier, seed)
    clashes = tuple(Conflict(rule=rule.written, sentence=sentence) for rule, sentence in opposed)
    references = [row.reference for row in known if row.references]
    if not references and not policy.block():
        raise InputError(
            "without references, the judge needs rules: give `rules`, or a `policy` file"
        )
    setup = Setup(
        splits=splits,
        digest=dataset.digest,
        policy=policy,
        seed=seed.baseline,
        start=seed.start.revised(earlier.state.best.draft)
        if earlier and not in_use
        else seed.start,
        users_words=seed.users_words,
        earlier_examples=tuple(in_use.result.prompt.rows_held) if in_use else (),
        comments=comments,
        corrected=corrected,
        conflicts=clashes,
        overruled=tuple(dict.fromkeys(rule for rule, _ in opposed)),
        instructions=_instructions(config),
        max_tokens=_output_limit(config, references),
        neural=settle_models(config.neural, references),
        fields=settle_fields(
            config.fields, references, required="fields" in metrics_of(config, True)
        ),
        inherited_keys=inherited,
        notes=(
            *_skipped(dataset),
            *_corrections_left_behind(None if reuses_rows else in_use),
            *seed.notes,
            *map(_conflict_note, clashes),
        ),
    )
    return setup.model_copy(update={"notes": (*setup.notes, *_embedded_model_note(config, setup))})


def refuse_changed_data(config: Config, setup: Setup) -> None:
    """The journal holds the rows that a run needs, so files that are gone are no obstacle."""
    tables = [table for table in (config.data.source, config.data.dev, config.data.test) if table]
    gone = not config.data.source or any(isinstance(t, Path) and not t.exists() for t in tables)
    if gone or config.add:
        return
    data = config.data if setup.has_references else config.data.unlabelled()
    data = filling(setup.start, data, whole_rows=reads_whole_rows(config))
    if _split(config, data, setup.inherited_keys).digest != setup.digest:
        names = " or ".join(str(t) if isinstance(t, Path) else "the rows given" for t in tables)
        raise InputError(
            f"the data in {names} has changed since this run began: restore it, or start a new run"
        )


def _reads_alike(config: Config, earlier: StoredRun) -> bool:
    """Whether the earlier run's rows are those that this config would read."""
    now, then = config.data, earlier.config.data
    named = now.model_fields_set - {"path", "rows", "train"}
    lacks_records = reads_whole_rows(config) and not earlier.setup.splits.train[0].record
    return (
        now.source == then.source
        and all(getattr(now, name) == getattr(then, name) for name in named)
        and not lacks_records
    )


def _corrections_left_behind(earlier: StoredRun | None) -> list[str]:
    if not (earlier and earlier.setup.corrected):
        return []
    return [
        f"The rows were read anew, so the corrections that {earlier.folder} was given are not "
        "among them: put them in the data, or give them again with --add."
    ]


def _users_rules(config: Config, written: Policy | None, earlier: StoredRun | None) -> list[str]:
    others = (
        *(written.static if written else ()),
        *(earlier.setup.policy.static if earlier else ()),
    )
    rules = (rule.strip() for rule in (*others, *config.rules))
    # A policy holds each rule on one line; the config's own line breaks win.
    by_line = {" ".join(rule.split()): rule for rule in rules if rule}
    return [
        by_line[line] for line in Policy(static=(*config.rules, *others)).static if line in by_line
    ]


def _policy(
    rows: Sequence[Row],
    rules: Sequence[str],
    written: Policy | None,
    run: StoredRun | None,
    seed: Seed,
) -> tuple[Policy, list[tuple[Rule, str]]]:
    base, earlier = written or Policy.found_in(rows), run.state.policy if run else Policy()
    still_true = [rule for rule in earlier.learned if not contradicted(rule, rows)]
    # Rules in the user's own policy file are the user's words too.
    opposed = [] if written else conflicts(base.measured, seed.users_words)
    policy = Policy(
        static=tuple(dict.fromkeys(rules)),
        measured=tuple(rule for rule in base.measured if all(rule != each for each, _ in opposed)),
        learned=tuple(dict.fromkeys([*base.learned, *still_true])),
        feedback=tuple(dict.fromkeys([*base.feedback, *earlier.feedback])),
    )
    return policy, opposed


def _conflict_note(conflict: Conflict) -> str:
    return (
        f"A conflict: your prompt says “{conflict.sentence}”, but the references keep "
        f"“{conflict.rule}” Your words stand, and that rule is not used."
    )


def _instructions(config: Config) -> dict[str, str]:
    given = {
        agent: read_text(source.file, "prompt") if isinstance(source, PromptFile) else source
        for agent, source in config.agent_prompts
        if source
    }
    if "{cases}" in given.get("scorer", ""):
        check_template(given["scorer"])
    return given


def _output_limit(config: Config, references: Sequence[str]) -> int:
    """Ample for the house style. The embedded model gets less, as it is slow and rambles."""
    model = config.models.of("generator")
    lengths = sorted(map(estimate_tokens, references)) or [_UNLABELLED_OUTPUT_TOKENS]
    long = lengths[len(lengths) * 99 // 100]
    limit = max(64, 2 * long) if model.embedded else max(256, 3 * long)
    before_the_answer = (128 if model.embedded else 768) if config.answer_tag else 0
    return model.max_tokens or limit + before_the_answer


def _split(config: Config, data: DataConfig, inherited: Sequence[str]) -> Dataset:
    seed = config.seed if config.split_seed is None else config.split_seed
    return make_splits(
        data, config.splits, seed, not_for_test=inherited if config.start_from else ()
    )


def _skipped(dataset: Dataset) -> list[str]:
    left_out = {
        "without an input or a reference": dataset.skipped,
        "that repeat a dev or test row": dataset.overlapping,
        "that repeat an earlier input": dataset.repeated,
    }
    return [f"Skipped {rows:,} rows {reason}." for reason, rows in left_out.items() if rows]


def _embedded_model_note(config: Config, setup: Setup) -> list[str]:
    roles = roles_in_use(config, setup)
    unnamed = [role for role in roles if "model" not in config.models.of(role).model_fields_set]
    whose = f" for these roles: {', '.join(unnamed)}" if len(unnamed) < len(roles) else ""
    note = f"No model was named, so the embedded {EMBEDDED_MODEL} serves{whose}."
    return [note] if unnamed else []
