"""From documents to triples, with any source that can predict."""
