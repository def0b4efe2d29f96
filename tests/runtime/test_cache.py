import os

import platformdirs

from gpuarch.runtime.build import cache_folder


def test_a_read_only_shared_cache_is_copied_and_the_users_own_files_stay(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUARCH_CACHE", str(tmp_path / "shared"))
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda *_, **__: tmp_path / "own")
    (shared := cache_folder() / "simt").mkdir(parents=True)
    assert shared.is_relative_to(tmp_path / "shared")
    (shared / "run.nbi").write_text("compiled by the administrator")
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions do not stop root, who may be running this
    own = cache_folder() / "simt/run.nbi"
    assert own.is_relative_to(tmp_path / "own") and own.read_text() == "compiled by the administrator"
    own.write_text("compiled for another processor")
    assert (cache_folder() / "simt/run.nbi").read_text() == "compiled for another processor"
