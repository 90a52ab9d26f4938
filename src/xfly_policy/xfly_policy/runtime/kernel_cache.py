"""Keeps compiled kernels from one start to the next."""

import os

from xfly_core.files import cache_folder


def keep_kernels() -> None:
    """Torch's own folder is in /tmp, which a reboot empties. A folder that the user has named stays."""
    from torch._inductor.runtime.cache_dir_utils import default_cache_dir

    # Torch sets this variable to its default as it is imported.
    if os.environ.get("TORCHINDUCTOR_CACHE_DIR", default_cache_dir()) == default_cache_dir():
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(cache_folder() / "kernels")
    os.environ.setdefault("TRITON_CACHE_AUTOTUNING", "1")  # or linear attention's kernels are timed anew
