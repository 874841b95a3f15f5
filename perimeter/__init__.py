"""Measure visual fields. Each public name loads on first use, so that the command line starts at once."""

from importlib import import_module
from typing import Any

_MODULE_OF = {
    "PerimeterError": "core.errors",
    "Eye": "core.geometry",
    "Ask": "strategy.interface",
    "Strategy": "strategy.interface",
    "StrategySettings": "strategy.interface",
    "start": "strategy.registry",
    "DeviceError": "device.interface",
    "StaticStimulus": "device.interface",
    "open_device": "device.registry",
    "Store": "journal.store",
    "analyse": "analysis.single_field",
    "write_report": "printout.single_field",
    "import_files": "exchange.importing",
    "export_file": "exchange.exporting",
    "back_up": "exchange.backup",
    "restore": "exchange.backup",
    "load_profile": "device.profile",
    "load_pattern": "core.patterns",
    "Order": "examination.order",
    "Examination": "examination.examination",
    "simulate": "study.api",
    "run_study": "study.api",
    "Study": "study.description",
    "read_study": "study.description",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'perimeter' has no attribute {name!r}")
    return getattr(import_module(f"perimeter.{_MODULE_OF[name]}"), name)
