"""The method of constant stimuli, with a seeing curve fitted at each location."""

from perimeter_strategies.mocs.strategy import ConstantStimuli

__all__ = ["ConstantStimuli"]
