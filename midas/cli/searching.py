"""The commands that search for a prompt."""

import json
import shlex
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path

from midas.cli.display import Display
from midas.cli.flags import budget_flags, config_from
from midas.cli.output import aligned, printable, say
from midas.config.run import Config, validated
from midas.config.strategies import SuffixConfig
from midas.engine.meter import Progress
from midas.errors import RunError
from midas.orchestrator.orchestrator import Estimate, Orchestrator, branch_for_suffix
from midas.report.formats import counted
from midas.result import FinalTest, Result
from midas.store.folder import JOURNAL, new_folder

_TESTED_LABELS = {
    "seed": "seed",
    "before_suffix": "before the suffix",
    "static": "best static",
    "without_examples": "best without examples",
    "best": "winner",
}


def demo(options: Namespace) -> int:
    config = Config.load(str(files("midas") / "demo" / "midas.yaml"))
    config.out = options.out or new_folder("demo-")
    say("The demo learns the house style of 200 model-written support tickets.")
    return _search(partial(Orchestrator, config), options)


def optimize(options: Namespace) -> int:
    config = config_from(options)
    if options.dry_run:
        _print_estimate(Orchestrator(config).estimate(), as_json=options.json)
        return 0
    return _search(partial(Orchestrator, config), options)


def resume(options: Namespace) -> int:
    config = Config.load(options.config) if options.config else None
    going_on = partial(
        Orchestrator.resume, options.run, budget=budget_flags(options), config=config
    )
    return _search(going_on, options)


def suffix(options: Namespace) -> int:
    given = {"metrics": options.metric, "full": options.full}
    given |= {} if options.iterations is None else {"iterations": options.iterations}
    folder = branch_for_suffix(options.run, options.out, validated(SuffixConfig, given))
    return _search(partial(Orchestrator.resume, folder, budget=budget_flags(options)), options)


def _search(make: Callable[..., Orchestrator], options: Namespace) -> int:
    with Display() as display:
        orchestrator = make(on_progress=partial(show_progress, display))
        try:
            result = orchestrator.run()
        except (RunError, KeyboardInterrupt) as stop:
            if orchestrator.folder and (orchestrator.folder / JOURNAL).exists():
                stop.add_note(f"To go on: midas resume {shlex.quote(str(orchestrator.folder))}")
            raise
    display.note(result.notes)
    print(result.model_dump_json(indent=2) if options.json else _describe(result))
    return 0


def show_progress(display: Display, progress: Progress, prefix: str = "") -> None:
    display.note(filter(None, (*progress.notes, progress.waiting)))
    best = "" if progress.score is None else f"best {progress.objective} {progress.score:.1f}, "
    tried = counted(progress.candidates, "prompt")
    status = f"{best}{tried}, {progress.usage}, {progress.seconds:.0f} s"
    display.show(prefix + progress.phase, status)


def _describe(result: Result) -> str:
    lines = [result.summary, ""]
    if result.test:
        lines += [*aligned(_scores(result.test)), "", f"Verdict: {result.test.verdict}"]
    lines += [
        f"Spent: {result.usage}, {result.seconds:.0f} s",
        f"Report: {Path(result.folder or '', 'report.html')}",
        f"Prompt ({result.prompt.examples}):",
        "",
        result.prompt.text,
    ]
    return printable("\n".join(lines))


def _scores(test: FinalTest) -> list[list[str]]:
    table = [["", *test.best, "tokens/row"]]
    shown = {test.prompts["best"].prompt.id}
    for role, label in _TESTED_LABELS.items():
        tested = test.prompts.get(role)  # type: ignore[call-overload]
        if tested and (role in ("seed", "best") or tested.prompt.id not in shown):
            shown.add(tested.prompt.id)
            scores = (f"{tested.scores[name]:.1f}" for name in test.best)
            table.append([label, *scores, f"{tested.tokens_per_row:.0f}"])
    return table


def _print_estimate(estimate: Estimate, *, as_json: bool) -> None:
    for note in estimate.notes:
        say(note)
    caps = estimate.limits.model_dump(exclude_none=True)
    if as_json:
        costs = {
            name: getattr(estimate, name).model_dump()
            for name in ("typical", "low", "high", "least")
        }
        print(json.dumps(costs | {"caps": caps, "splits": estimate.split_sizes}, indent=2))
        return
    price = "" if estimate.typical.usd is not None else " (no price is known)"
    print("Rows:", ", ".join(f"{name} {size:,}" for name, size in estimate.split_sizes.items()))
    print(f"At least: {estimate.low}")
    print(f"At most: {estimate.high}{price}")
    print(f"Typical, without caps: {estimate.typical}")
    print(f"The smallest useful budget: {estimate.least}")
    print("Caps:", ", ".join(f"{name} {cap:,}" for name, cap in caps.items()) or "none")
