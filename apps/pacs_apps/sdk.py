"""The MONAI Deploy SDK, loaded so that it starts quickly, with no GPU, and keeps quiet."""

from pacs_models.monai_loading import load_monai

load_monai()

from holoscan.logger import LogLevel, set_log_level  # noqa: E402
from monai.deploy.conditions import CountCondition  # noqa: E402
from monai.deploy.core import Application, Operator, OperatorSpec  # noqa: E402

__all__ = ["Application", "CountCondition", "Operator", "OperatorSpec"]

# It reports each run at length. HOLOSCAN_LOG_LEVEL overrides this.
set_log_level(LogLevel.OFF)
