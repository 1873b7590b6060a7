import os

import pytest


@pytest.fixture
def no_thread_counts(monkeypatch):
    for name in [name for name in os.environ if name.endswith("_THREADS")]:
        monkeypatch.delenv(name)
