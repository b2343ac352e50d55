"""What probing keeps on disk: vectors, keyed by content, and the output folder."""
