"""Haag-Streit's Octopus 600."""
