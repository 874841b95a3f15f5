"""ZEST alone, with spatial enhancement, and with the growth pattern."""

from perimeter_strategies.zest.growth import GrowthZest
from perimeter_strategies.zest.spatial import SpatialZest
from perimeter_strategies.zest.standard import Zest

__all__ = ["GrowthZest", "SpatialZest", "Zest"]
