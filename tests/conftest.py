import os

import pytest
from hypothesis import HealthCheck, settings

from itmsc import Analyzer
from tests import miniature

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def analyzer():
    """The shipped weights."""
    return Analyzer.load()


@pytest.fixture(scope="session")
def mini(tmp_path_factory):
    """Small random backbones and a small data folder, for tests of the machinery."""
    return miniature.Miniature(tmp_path_factory.mktemp("mini"))


@pytest.fixture(scope="session")
def mini_checkpoint(mini):
    return mini.train("default", "full")
