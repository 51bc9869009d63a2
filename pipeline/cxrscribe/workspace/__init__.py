"""What knows a workspace: its paths, parameters, code digests and cached artifacts, and its upkeep."""
