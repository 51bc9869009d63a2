"""Sweeps: a grid of values tried as DVC experiments, and judged on validation alone."""
