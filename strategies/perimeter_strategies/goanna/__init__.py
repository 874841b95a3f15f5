"""GOANNA (Chong, McKendrick, Ganeshrao and Turpin, IOVS 2014), which spends its stimuli on the edges of scotomata."""

from perimeter_strategies.goanna.strategy import Goanna

__all__ = ["Goanna"]
