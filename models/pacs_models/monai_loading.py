"""Call `load_monai` before importing any part of monai."""

import ctypes
import sys
import warnings
from functools import cache
from importlib import import_module
from importlib.metadata import distribution

# monai imports these if it can, for parts that nothing here uses. They would double the time of its own start.
UNUSED = {"matplotlib", "pandas", "transformers"}


@cache
def load_monai() -> None:
    # With the MONAI Deploy SDK installed, monai loads holoscan, which needs libcudart even with no GPU.
    # The loader does not search the wheel that holds it.
    runtime = distribution("nvidia-cuda-runtime").locate_file("nvidia/cu13/lib/libcudart.so.13")
    ctypes.CDLL(str(runtime), mode=ctypes.RTLD_GLOBAL)
    warnings.filterwarnings("ignore", "Current stack size")  # Only holoscan's own C++ operators need a larger one.
    hidden = UNUSED - set(sys.modules)
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_module("monai")
    finally:
        for name in hidden:
            del sys.modules[name]
