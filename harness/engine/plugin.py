"""The pytest plugin's hooks. It does nothing in a session that collects no checks."""

from collections.abc import Generator
from importlib.resources import files
from pathlib import Path
from typing import Any

import pytest

from kernelgauge import registry
from kernelgauge.engine import spread
from kernelgauge.engine.items import CheckItem, OwnChecks, Suites
from kernelgauge.engine.recorder import RECORDER, Recorder
from kernelgauge.engine.state import STATE, State
from kernelgauge.errors import UsageError
from kernelgauge.op import TIERS
from kernelgauge.own_checks import Checks
from kernelgauge.settings import Settings


def pytest_addoption(parser: pytest.Parser) -> None:
    # Prefixed, because this is loaded into users' own suites, which have their own --seed.
    add = parser.getgroup("kernelgauge").addoption
    add("--kg-backend", action="append", default=[], help="check this backend (repeats)")
    add("--kg-op", action="append", default=[], help="check this op (repeats)")
    add("--kg-plugin", action="append", default=[], help="load this plug-in file (repeats)")
    add("--kg-known-defects", action="append", default=[], help="read this file too (repeats)")
    add("--kg-tier", choices=TIERS, default=Settings.tier, help="how deep to check")
    add("--kg-seed", type=int, default=Settings.seed, help="the seed of the inputs")
    add("--kg-timeout", type=float, default=Settings.timeout, help="seconds for one case")
    add("--kg-out", help="write results.jsonl and report.html to this folder")
    add("--kg-settings", help="all settings as JSON, as `kernelgauge run` passes them")


def _settings(config: pytest.Config) -> Settings:
    option = config.option
    if option.kg_settings:
        return Settings.from_json(option.kg_settings)
    return Settings(
        backends=tuple(option.kg_backend),
        ops=tuple(option.kg_op),
        plugins=tuple(option.kg_plugin),
        known_defects=tuple(option.kg_known_defects),
        keyword=option.keyword,
        tier=option.kg_tier,
        seed=option.kg_seed,
        timeout=option.kg_timeout,
        out=option.kg_out,
    )


def pytest_configure(config: pytest.Config) -> None:
    try:
        settings = _settings(config)
    except UsageError as error:
        raise pytest.UsageError(str(error)) from error
    state = config.stash[STATE] = State(settings, getattr(config, "workerinput", None))
    config.add_cleanup(state.close)
    if not hasattr(config, "workerinput") and settings.out is not None:
        config.pluginmanager.register(Recorder(Path(settings.out)), RECORDER)


@pytest.hookimpl(tryfirst=True)
def pytest_collect_directory(path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if path.name == "suites":
        installed = Path(str(files(registry.SUITES) / "__init__.py"))
        if (path / "__init__.py").resolve() == installed.resolve():
            return Suites.from_parent(parent, path=path, nodeid="suites")
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(
    collector: pytest.Collector, name: str, obj: object
) -> pytest.Collector | None:
    if isinstance(obj, Checks) and name.startswith("test"):
        return OwnChecks.from_parent(collector, name=name, checks=obj)
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> None:
    # No sooner: pytest finishes a collection even after a malformed -k, or Ctrl-C.
    state, option = session.config.stash[STATE], session.config.option
    state.planned = sum(isinstance(item, CheckItem) for item in session.items)
    recorder = session.config.pluginmanager.get_plugin(RECORDER)
    stops = option.collectonly or (session.testsfailed and not option.continue_on_collection_errors)
    if recorder and state.planned and not stops:
        recorder.begin(state.run())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if isinstance(item, CheckItem) and call.when == "call":
        item.annotate(report)
    return report


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    spread.introduce(node.workerinput)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config: pytest.Config, log: Any) -> Any:
    if config.option.kg_settings and config.option.dist == "load":
        from kernelgauge.engine.scheduling import WholeCases  # needs xdist, which may be off

        return WholeCases(config, log)
    return None
