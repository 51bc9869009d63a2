"""Where code runs: devices, the ranks of a stage, plug-in targets, progress and exits."""
