"""Import this module before monai.

Once the MONAI Deploy SDK is installed, `import monai` loads holoscan, which needs libcudart even with no GPU.
The loader does not search the wheel that holds it.
"""

import ctypes
import warnings
from importlib.metadata import distribution

# Holoscan asks for a larger stack, which only its own C++ operators need.
warnings.filterwarnings("ignore", "Current stack size")

ctypes.CDLL(
    str(distribution("nvidia-cuda-runtime").locate_file("nvidia/cu13/lib/libcudart.so.13")), mode=ctypes.RTLD_GLOBAL
)
