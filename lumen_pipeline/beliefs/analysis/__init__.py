"""Analyses of a graph. Each takes the clock, returns frozen values and changes nothing."""
