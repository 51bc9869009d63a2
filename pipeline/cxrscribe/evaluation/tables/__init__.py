"""A comparison as Markdown, LaTeX or terminal text."""
