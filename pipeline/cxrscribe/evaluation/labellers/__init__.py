"""What reads findings from a report: our extractor, CheXbert, or an outside tool's tables."""
