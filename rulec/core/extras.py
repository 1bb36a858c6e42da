"""Libraries that only some jobs need."""

from importlib import import_module
from types import ModuleType

from rulec.core.errors import RulecError


def extra_module(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise RulecError(
            f"This needs {module.partition('.')[0]}, which comes with the extra '{extra}'. "
            f"In rulec's folder, run: pip install '.[{extra}]'"
        ) from None
