"""Files: versioned artifacts, users' tables and text, and digests."""
