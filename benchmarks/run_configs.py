"""Run every file in configs/ to a result, with its iterations and splits scaled down.

python -m benchmarks.run_configs --data FOLDER [--api-base URL --model M] [NAME ...]

Without --api-base a simulated provider answers, which shows that a config runs and nothing about
its scores. Exits with 1 if any config fails.
"""

import argparse
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from midas import Config, Orchestrator
from midas.config.run import read_settings
from midas.errors import MidasError
from midas.runtime.backends import in_process
from tests.provider import Provider

CONFIGS = Path(__file__).parents[1] / "configs"
MOST_ROWS = {"holdout": 12, "train": 8, "dev": 6, "test": 10}
FEW_STEPS = {"iterations": 1, "candidates": 2}
# For the configs that take a user's own file, where the folder lacks it.
STAND_INS = {
    "ticket-summaries.csv": ("tickets.csv", "subject"),
    "meetingbank.jsonl": ("qmsum.jsonl", "answer"),
}


def scaled_down(path: Path, folder: Path, model: dict[str, Any], neural: bool) -> dict[str, Any]:
    settings = read_settings(path)
    data = settings["data"]
    for table in data.keys() & {"path", "train", "dev", "test"}:
        name = data[table].name
        if name in STAND_INS and not (folder / name).exists():
            name, data["reference"] = STAND_INS[name]
        data[table] = folder / name
    sizes = settings["splits"]
    settings["splits"] = {name: min(size, MOST_ROWS[name]) for name, size in sizes.items()}
    settings["models"] = dict.fromkeys(settings.get("models", ["default"]), model)
    settings[settings["strategy"]] = FEW_STEPS
    if "suffix" in settings:
        settings["suffix"] |= FEW_STEPS | ({} if neural else {"metrics": ["rouge2"]})
    return settings


def ran(name: str, settings: dict[str, Any]) -> bool:
    """Print one line on a config's run."""
    try:
        with TemporaryDirectory() as out:
            result = Orchestrator(Config.parse(settings | {"out": out}), backend=in_process).run()
    except MidasError as error:
        print(f"{name:22} FAILED: {error}", flush=True)
        return False
    assert result.test is not None
    seed, best = result.test.seed[result.objective], result.test.best[result.objective]
    print(
        f"{name:22} {result.objective:12} {seed:5.1f} to {best:5.1f} on {result.test.rows} rows, "
        f"{len(result.candidates)} prompts, {result.usage}, given up: {result.failures or 'none'}",
        flush=True,
    )
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="configs to run (default: all)")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--api-base")
    parser.add_argument("--api-key-env")
    parser.add_argument("--model", default="openai/simulated")
    parser.add_argument("--no-neural", action="store_true", help="tune suffixes for rouge2 instead")
    options = parser.parse_args()
    paths = [CONFIGS / f"{name}.yaml" for name in options.names] or sorted(CONFIGS.glob("*.yaml"))
    with ExitStack() as stack:
        base = options.api_base or f"{stack.enter_context(Provider()).url}/v1"
        model = {"model": options.model, "api_base": base, "api_key_env": options.api_key_env}
        outcomes = [
            ran(path.stem, scaled_down(path, options.data, model, neural=not options.no_neural))
            for path in paths
        ]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
