import os
import shutil

import pytest

from hedgerow_cli import main
from tests.deploy.containers import Buildah
from tests.deploy.tools import DEMO_TABLE


@pytest.fixture(scope="session")
def buildah(tmp_path_factory):
    store = Buildah(tmp_path_factory.mktemp("images"))
    store.add_base()
    yield store
    shutil.rmtree(store.folder)


@pytest.fixture(scope="session")
def image(buildah):
    """The default target."""
    return buildah.build("hedgerow")


@pytest.fixture(scope="session")
def trainer_image(buildah, image):
    """Built on the serving image, as Docker's layer cache would have it."""
    reuse = "--build-context=runtime=container-image://localhost/hedgerow"
    return buildah.build("hedgerow-trainer", "--target=trainer", reuse)


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """A folder of models that were trained outside any container."""
    folder, mask = tmp_path_factory.mktemp("trained") / "models", os.umask(0o022)
    for name, target, method in (
        ("penguins", "species", "forest"),
        ("boosted", "sex", "adaboost"),
        ("stacked", "species", "stack"),
        ("mass", "body_mass_g", "adaboost"),
    ):
        options = f"--target={target}", f"--method={method}", f"--out={folder / name}"
        assert main(["train", str(DEMO_TABLE), *options]) == 0
    os.umask(mask)
    return folder
