"""Simulation studies that compare strategies."""
