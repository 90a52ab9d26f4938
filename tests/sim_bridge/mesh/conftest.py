import json

import pytest

from sim_bridge.mesh import yard
from xfly_sim_bridge.mesh.cache import open_site


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path


@pytest.fixture
def site(folder):
    """Also leaves yard.obj and landmarks.json in the working folder."""
    (folder / "landmarks.json").write_text(json.dumps(yard.LANDMARKS))
    return open_site(yard.write_obj(folder))
