"""Train the top of the image encoder on radiographs, once for all generators."""
