"""S-ZEST (Montesano et al., TVST 2023): ZEST from priors for a field that was predicted from the eye's structure."""

from perimeter_strategies.structural.strategy import SpatialStructuralZest, StructuralZest

__all__ = ["SpatialStructuralZest", "StructuralZest"]
