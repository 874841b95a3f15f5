"""ZEST (King-Smith et al. 1994), alone, with spatial enhancement, and with the growth pattern."""

from perimeter_strategies.zest.standard import Zest

__all__ = ["Zest"]
