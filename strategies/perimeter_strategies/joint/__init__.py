"""One posterior over the whole field, and a plan for each location that weighs error against the patient's time."""

from perimeter_strategies.joint.strategy import Joint

__all__ = ["Joint"]
