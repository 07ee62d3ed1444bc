import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tfport.errors import FormatError
from tfport.formats import limits, load


def pack(folder, kind):
    archive = shutil.make_archive(folder.parent / "packed", kind, folder.parent, folder.name)
    return Path(archive).rename(folder.parent / "download")


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_weights_outlive_the_unpacking(zoo, weights, kind):
    np.testing.assert_array_equal(load(pack(zoo / "saved_model", kind)).variables["w"], weights)


def test_the_choice_in_a_model_zoo_archive(zoo):
    shutil.copytree(zoo / "v2", zoo, dirs_exist_ok=True)
    assert load(pack(zoo, "gztar")).kind == "frozen graph"
    assert load(pack(zoo, "gztar"), signature="predict").kind == "SavedModel"
    (zoo / "frozen.pb").unlink()
    assert load(pack(zoo, "gztar")).kind == "SavedModel"
    shutil.rmtree(zoo / "saved_model")
    assert load(pack(zoo, "gztar")).kind == "checkpoint"


def test_several_models_are_listed(zoo):
    shutil.copy(zoo / "frozen.pb", zoo / "other")
    with pytest.raises(FormatError, match=r"several models: 'frozen\.pb', 'other'"):
        load(zoo)


def test_the_highest_numbered_export(zoo):
    shutil.copytree(zoo / "v2", zoo / "export/9")
    shutil.copytree(zoo / "saved_model", zoo / "export/10")
    assert load(zoo / "export").kind == "SavedModel"


def test_member_names_never_become_paths(zoo, tmp_path):
    with zipfile.ZipFile(zoo / "model.zip", "w") as archive:
        archive.writestr("../escaped.pb", (zoo / "frozen.pb").read_bytes())
        archive.writestr("__MACOSX/._escaped.pb", (zoo / "frozen.pb").read_bytes())
    assert "y" in load(zoo / "model.zip").nodes
    assert not list(tmp_path.rglob("escaped.pb"))


def test_links_are_not_followed(zoo):
    link = tarfile.TarInfo("model")
    link.type, link.linkname = tarfile.SYMTYPE, str(zoo / "frozen.pb")
    with tarfile.open(zoo / "model.tar", "w") as archive:
        archive.addfile(link)
    with pytest.raises(FormatError, match="holds no TensorFlow model"):
        load(zoo / "model.tar")


@pytest.mark.parametrize("limit", ["MAX_ARCHIVE_BYTES", "MAX_ARCHIVE_MEMBERS"])
def test_limits(zoo, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(FormatError, match="unpacks to more than"):
        load(pack(zoo, "zip"))


def test_a_gzip_checksum_is_checked(zoo):
    archive = pack(zoo, "gztar")
    archive.write_bytes(archive.read_bytes()[:-8] + bytes(8))
    with pytest.raises(FormatError, match="damaged"):
        load(archive)
