"""From a table of studies to scores with intervals, and the controls that they are held against."""
