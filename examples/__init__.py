"""Worked plug-ins. This is a package so that no installed one named `examples` can hide it."""
