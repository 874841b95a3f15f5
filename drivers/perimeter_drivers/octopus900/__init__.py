"""Haag-Streit's Octopus 900, through its OPI server."""
