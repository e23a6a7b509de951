"""All that is settled before the first call: splits, measured rules, the seed prompt."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from midas.config.models import EMBEDDED_MODEL
from midas.config.run import Config
from midas.data.splits import Dataset, make_splits
from midas.errors import InputError, missing_extra
from midas.evaluators.metrics.registry import settle_models
from midas.prompt.template import Prompt, with_placeholders
from midas.rows import Row
from midas.store.folder import StoredRun
from midas.store.settings import metrics_by_name, objective_specs, roles_in_use
from midas.store.state import Setup
from midas.style.grounding import contradicted
from midas.style.policy import Policy
from midas.text import estimate_tokens


def set_up(config: Config) -> Setup:
    if config.few_shot.embedding and not find_spec("torch"):
        raise missing_extra("few_shot.embedding")
    earlier = StoredRun(config.start_from) if config.start_from else None
    inherited = tuple(sorted(earlier.setup.learned_keys())) if earlier else ()
    dataset = _split(config, inherited)
    known = dataset.splits.examples
    return Setup(
        splits=dataset.splits,
        digest=dataset.digest,
        policy=_policy(config, known, earlier.state.policy if earlier else Policy()),
        seed=_seed_prompt(config, earlier),
        max_tokens=_output_limit(config, known),
        neural=settle_models(config.neural, [row.reference for row in known]),
        inherited_keys=inherited,
        notes=_notes(config, dataset),
    )


def refuse_changed_data(config: Config, setup: Setup) -> None:
    """The journal holds the rows that a run needs, so files that are gone are no obstacle."""
    tables = [table for table in (config.data.source, config.data.dev, config.data.test) if table]
    if not config.data.source or any(isinstance(t, Path) and not t.exists() for t in tables):
        return
    if _split(config, setup.inherited_keys).digest != setup.digest:
        names = " or ".join(str(t) if isinstance(t, Path) else "the rows given" for t in tables)
        raise InputError(
            f"the data in {names} has changed since this run began: restore it, or start a new run"
        )


def read_policy(path: Path) -> Policy:
    try:
        return Policy.from_markdown(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read the policy {path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"the policy {path} is not UTF-8 text: save it as UTF-8") from None


def _policy(config: Config, rows: Sequence[Row], earlier: Policy) -> Policy:
    found = Policy.found_in(rows)
    base = read_policy(config.policy) if config.policy else found
    still_true = [rule for rule in earlier.learned if not contradicted(rule, rows)]
    return Policy(
        static=tuple(dict.fromkeys([*config.rules, *base.static, *earlier.static])),
        measured=base.measured,
        learned=tuple(dict.fromkeys([*base.learned, *still_true])),
        feedback=tuple(dict.fromkeys([*base.feedback, *found.feedback, *earlier.feedback])),
    )


def _seed_prompt(config: Config, earlier: StoredRun | None) -> Prompt:
    data, tag = config.data, config.answer_tag
    if earlier and not config.prompt:
        prompt = Prompt(**earlier.result.prompt.model_dump())
        return prompt.but(template=with_placeholders(prompt.template, context=bool(data.context)))
    if config.prompt:
        text = config.prompt
    elif data.choices:
        text = "Choose the right option and give its letter."
    else:
        text = "Answer the question from the context." if data.context else "Summarise this text."
    if "{context}" in text and not data.context:
        raise InputError("the prompt has {context}, but data.context names no column: set it")
    if tag and f"<{tag}>" not in text:
        request = f"Put your answer inside <{tag}></{tag}>."
        text = f"{text}\n\n{request}" if "{input}" in text else f"{text} {request}"
    return Prompt(template=with_placeholders(text, context=bool(data.context)), answer_tag=tag)


def _output_limit(config: Config, rows: Sequence[Row]) -> int:
    """Ample for the house style. The embedded model gets less, as it is slow and rambles."""
    model = config.models.of("generator")
    lengths = sorted(estimate_tokens(row.reference) for row in rows)
    long = lengths[len(lengths) * 99 // 100]
    limit = max(64, 2 * long) if model.embedded else max(256, 3 * long)
    before_the_answer = (128 if model.embedded else 768) if config.answer_tag else 0
    return model.max_tokens or limit + before_the_answer


def _split(config: Config, not_for_test: Sequence[str]) -> Dataset:
    seed = config.seed if config.split_seed is None else config.split_seed
    return make_splits(config.data, config.splits, seed, not_for_test=not_for_test)


def _notes(config: Config, dataset: Dataset) -> tuple[str, ...]:
    left_out = {
        "without an input or a reference": dataset.skipped,
        "that repeat a dev or test row": dataset.overlapping,
        "that repeat an earlier input": dataset.repeated,
    }
    notes = [f"Skipped {rows:,} rows {reason}." for reason, rows in left_out.items() if rows]
    return (*notes, *_embedded_model_note(config))


def _embedded_model_note(config: Config) -> list[str]:
    roles = roles_in_use(config, metrics_by_name([*objective_specs(config), *config.metrics]))
    unnamed = [role for role in roles if "model" not in config.models.of(role).model_fields_set]
    whose = f" for these roles: {', '.join(unnamed)}" if len(unnamed) < len(roles) else ""
    note = f"No model was named, so the embedded {EMBEDDED_MODEL} serves{whose}."
    return [note] if unnamed else []
