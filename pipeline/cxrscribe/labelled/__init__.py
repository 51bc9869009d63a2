"""Images with labels and no reports: `table` reads a label table, and `labels` the findings in its cells."""
