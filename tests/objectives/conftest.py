import pytest

from tests.objectives.replay import Replay


@pytest.fixture
def replay(project, monkeypatch, capfdbinary):
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("HPTUNE_TRIAL_DIR", "")
    return Replay(project.folder)
