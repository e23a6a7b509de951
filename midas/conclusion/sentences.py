"""A run's verdict and its caveats, in words."""

from collections.abc import Mapping, Sequence

from midas.result import Corrections, FinalTest, Tested

# A test that could miss a gain of this share of the scores is too small to say that there is none.
_WORTHWHILE_GAIN = 0.08
_SENTENCES_LISTED = 5


def verdict_sentence(test: FinalTest, objective: str, kept: Tested) -> str:
    seed, best = test.seed[objective], test.best[objective]
    digits = 1 if max(seed, best) > 2 else 3
    if test.prompts["best"].prompt.id == test.prompts["seed"].prompt.id:
        scores = f"scores {seed:.{digits}f} on {objective} over {test.rows} unseen rows"
        return f"The seed prompt is kept. It {scores}."
    low, high = (f"{end:+.{digits}f}" for end in test.interval)
    grouped = f" in {test.groups} groups" if test.groups not in (None, test.rows) else ""
    figures = (
        f"{objective} went from {seed:.{digits}f} to {best:.{digits}f} on {test.rows} unseen "
        f"rows{grouped} ({test.gain:+.{digits}f}, 95% interval {low} to {high})"
    )
    is_seed = kept.prompt.id == test.prompts["seed"].prompt.id
    if test.verdict == "better":
        sentence = f"The new prompt is better: {figures}."
    elif test.verdict == "worse":
        outcome = ", so the seed prompt is kept" * is_seed
        sentence = f"The search's winner proved worse{outcome}: {figures}."
    else:
        sentence = f"It is unclear whether the new prompt is better: {figures}."
        if test.detectable > _WORTHWHILE_GAIN * max(seed, best):
            sentence += (
                f" The test set is too small to tell gains under {test.detectable:.2g} points."
            )
        sentence += " As it scored lower, the seed prompt is kept." * is_seed
    if not is_seed and kept.prompt.id != test.prompts["best"].prompt.id:
        sentence += (
            " The suffix lowered a score, so the prompt is kept as it was before, at "
            f"{kept.scores[objective]:.{digits}f}."
        )
    return sentence


def search_sentence(stopped_because: str, *, too_short: bool, dev_rows: int | None) -> str:
    sentence = f"The search ended because {stopped_because}."
    if too_short:
        sentence += " It was too short to mean anything: give it a larger budget."
    if dev_rows == 0:
        sentence += " The budget left no dev row to choose the winner on."
    return sentence


def removal_sentence(removed: Sequence[str]) -> str:
    listed = " ".join(f'"{sentence}"' for sentence in removed[:_SENTENCES_LISTED])
    more = len(removed) - _SENTENCES_LISTED
    return f"Removed or reworded from your prompt: {listed}" + f" and {more} more." * (more > 0)


def corrections_sentence(found: Corrections) -> str:
    return (
        f"Of {found.rows} corrected rows, which the search learned from, it now gets "
        f"{found.right_after} right, against {found.right_before} before."
    )


def failure_notes(failures: Mapping[str, int]) -> list[str]:
    listed = ", ".join(f"{count} {kind.replace('_', ' ')}" for kind, count in failures.items())
    notes = [f"Requests given up: {listed}."] if failures else []
    if "too_long" in failures:
        notes.append(
            "Some requests were too long for their model. Inputs are never cut: shorten them, "
            "lower data.passages, or use a model with a larger context."
        )
    return notes


def notes_on_test(test: FinalTest, available: int, max_tokens: int) -> list[str]:
    notes = []
    if before := test.prompts.get("before_suffix"):
        changes = (f"{n} {before.scores[n]:.1f} to {after:.1f}" for n, after in test.best.items())
        notes.append(f"Test scores before and after suffix tuning: {', '.join(changes)}.")
    if (run := test.rows + test.failed_rows) < available:
        notes.append(f"The budget paid for {run} of the {available} test rows.")
    if test.failed_rows:
        notes.append(f"{test.failed_rows} test rows got no score and are left out of the verdict.")
    for name in ("seed", "best"):
        tested = test.prompts[name]
        if tested.failed:
            notes.append(f"The {name} prompt failed on {tested.failed} test rows, which score 0.")
        if tested.cut_off:
            notes.append(
                f"{tested.cut_off} of the {name} prompt's test outputs ran past the limit of "
                f"{max_tokens} tokens, and are scored as they stand."
            )
    if carried_over := test.prompts["best"].carried_over:
        notes.append(f"{carried_over} test outputs took a name or number from an example.")
    return notes
