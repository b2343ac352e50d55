"""From records to a prepared corpus: corrections, spellings, splits, and the summary."""
