import pytest

from tests.server.editor import SETTINGS, Trap


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "lanewise.toml").write_text(SETTINGS)
    return folder


@pytest.fixture
def trap(project):
    trap = Trap(project / "trap.h")
    yield trap
    trap.close()
