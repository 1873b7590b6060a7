import pytest

from tests.support import Dask, Project


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    project = Project(folder)
    yield project
    for process in project.started:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def shared_dask(tmp_path_factory):
    with Dask(tmp_path_factory.mktemp("dask")) as dask:
        dask.add_worker(threads=4)
        yield dask


@pytest.fixture(params=["local", "dask"])
def anywhere(request, project):
    """A project whose trials run on each executor in turn."""
    if request.param == "dask":
        project.defaults |= {"cluster": request.getfixturevalue("shared_dask").address, "workers": 1}
    return project
