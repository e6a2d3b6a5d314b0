"""The MONAI Deploy SDK, loaded so that it starts with no GPU and keeps quiet."""

import pacs_models.cuda_runtime  # noqa: F401  # isort: skip

from holoscan.logger import LogLevel, set_log_level
from monai.deploy.conditions import CountCondition
from monai.deploy.core import Application, Operator, OperatorSpec, RuntimeEnv

__all__ = ["Application", "CountCondition", "Operator", "OperatorSpec", "RuntimeEnv"]

# It reports each run at length. HOLOSCAN_LOG_LEVEL overrides this.
set_log_level(LogLevel.OFF)
