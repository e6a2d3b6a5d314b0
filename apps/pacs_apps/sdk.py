"""The MONAI Deploy SDK, loaded so that it starts quickly, with no GPU, and keeps quiet."""

import sys

import pacs_models.cuda_runtime  # noqa: F401

# monai imports these if it can, for parts that nothing here uses. They would double the time of its own start.
_hidden = {"matplotlib", "pandas", "transformers"} - set(sys.modules)
sys.modules.update(dict.fromkeys(_hidden))  # type: ignore[arg-type]
try:
    from holoscan.logger import LogLevel, set_log_level
    from monai.deploy.conditions import CountCondition
    from monai.deploy.core import Application, Operator, OperatorSpec
finally:
    for _name in _hidden:
        del sys.modules[_name]

__all__ = ["Application", "CountCondition", "Operator", "OperatorSpec"]

# It reports each run at length. HOLOSCAN_LOG_LEVEL overrides this.
set_log_level(LogLevel.OFF)
