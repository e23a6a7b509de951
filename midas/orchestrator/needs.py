"""The metrics and the models that a run takes."""

from midas.config.models import ROLES, Role
from midas.config.run import Config, MetricSpec
from midas.errors import InputError
from midas.evaluators.metrics.registry import metric_name, needs_reference
from midas.evaluators.objective import fitting_metric, needs_no_judge
from midas.store import settings
from midas.store.records import Setup
from midas.strategies.needs import needs_of


def metrics_of(config: Config, has_references: bool) -> dict[str, MetricSpec]:
    """Those that the config asks for, and those that are always reported."""
    asked = [
        *settings.objective_specs(config),
        *config.metrics,
        *(config.suffix.metrics if config.suffix else ()),
    ]
    for spec in () if has_references else filter(needs_reference, asked):
        raise InputError(f"the metric '{metric_name(spec)}' needs references: name their column")
    return settings.metrics_by_name([*asked, *settings.REPORTED_METRICS * has_references])


def auto_metric(config: Config, setup: Setup) -> str:
    """What `auto` scores with where it uses no judge."""
    return fitting_metric(setup.splits.train, multiple_choice=bool(config.data.choices))


def may_judge(config: Config, setup: Setup) -> bool:
    by_default = config.objective == "auto" and not needs_no_judge(auto_metric(config, setup))
    return by_default or "judge" in metrics_of(config, setup.has_references)


def roles_in_use(config: Config, setup: Setup) -> tuple[Role, ...]:
    used = {"generator", *needs_of(config, setup.splits).roles}
    if may_judge(config, setup):
        used |= {"scorer"} if setup.has_references else {"scorer", "critic"}
    if "critic" in used or config.suffix:
        used |= {"critic", "rewriter"}
    return tuple(role for role in ROLES if role in used)
