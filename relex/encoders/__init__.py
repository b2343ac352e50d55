"""Seq2Vec encoders. Each gives a sentence the same vector alone and in any batch."""
