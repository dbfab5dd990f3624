from pathlib import Path

import numba
import platformdirs
import pytest

from csarf.engine import jit, member, tree, vote

KERNELS = [
    member.test_then_train,
    member.predict,
    member.offer_feature,
    tree.prune,
    vote.slide_window,
    vote.combine,
]


@pytest.mark.parametrize("kernel", KERNELS)
def test_kernels_release_the_gil_and_keep_nan(kernel):
    assert kernel.targetoptions["nogil"]
    assert not kernel.targetoptions.get("fastmath")


@pytest.mark.parametrize("kernel", KERNELS)
def test_kernels_are_cached_in_the_users_folder(kernel):
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("csarf")
    path = Path(kernel.stats.cache_path)

    assert path.is_relative_to(root)
    assert path.parent.name.startswith("kernels-")
    assert not list(Path(jit.__file__).parent.rglob("*.nb[ic]"))


def test_a_change_to_any_kernel_source_changes_the_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "leaf.py").write_text("LIMIT = 1")
    before = jit._cache_folder.__wrapped__(tmp_path)
    assert jit._cache_folder.__wrapped__(tmp_path) == before

    (tmp_path / "leaf.py").write_text("LIMIT = 2")

    assert jit._cache_folder.__wrapped__(tmp_path) != before


def test_a_folder_that_cannot_be_written_is_a_warning(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "file"))

    with pytest.warns(UserWarning, match="Set NUMBA_CACHE_DIR"):
        assert jit._cache_folder.__wrapped__(tmp_path) is None
