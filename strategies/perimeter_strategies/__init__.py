"""Threshold strategies, and the priors that they share."""
