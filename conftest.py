"""Shared by the project's tests, and by `pytest suites/`, which runs the checks themselves."""

from importlib.util import find_spec

if find_spec("hypothesis"):
    from hypothesis import HealthCheck, settings

    # The same examples every time, and no deadline: a test must not depend on the machine's load.
    settings.register_profile(
        "seeded",
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow],
    )
    settings.load_profile("seeded")
