"""What is scored: predictions and references joined by id, the training reports, and leaks between them."""
