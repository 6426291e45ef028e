import os
import shutil
from multiprocessing import forkserver
from pathlib import Path

import pytest

from lumen_pipeline.core.settings.sections import ModelSettings
from lumen_pipeline.models.embedder import encode_texts
from lumen_pipeline.models.files import folder_on_disk
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.steps.downloads import download_remaining_models
from lumen_pipeline.store.home import Home
from tests.maintenance.faults.children import CONTEXT
from tests.maintenance.faults.nights import FIRST, SECOND, Night
from tests.pipeline.histories import write_source


@pytest.fixture(scope="session")
def nights(tmp_path_factory):
    """The first run of a home and the second, each undisturbed."""
    assert download_remaining_models() == []
    if not folder_on_disk(embedding := ModelSettings().embedding):  # children are offline, and cannot download it
        encode_texts(embedding, ["a"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[3]), prepend=os.pathsep)
        patch.setenv("OMP_NUM_THREADS", "1")
        CONTEXT.set_forkserver_preload(["tests.maintenance.faults.preloaded"])
        forkserver.ensure_running()

    folder, found = tmp_path_factory.mktemp("nights"), []
    before = Home(folder / "before-0").create()
    before.edit_settings(lambda document: document.update(user="Dana"))
    for number, history in enumerate((FIRST, SECOND)):
        add_source(before, write_source(before, history))
        after = Home(shutil.copytree(before.root, folder / f"after-{number}"))
        night = Night(before, after, None, folder / "donor")
        night.undisturbed = night.run(after, checked=history is SECOND, logged=True).ending()
        assert night.undisturbed.code == 0, night.undisturbed.err
        found.append(night)
        before = Home(shutil.copytree(after.root, folder / f"before-{number + 1}"))
    return found


@pytest.fixture(scope="session")
def night(nights):
    return nights[1]


@pytest.fixture
def home(night, tmp_path):
    """A home after its second run, to damage."""
    return night.copy(tmp_path, done=True)
