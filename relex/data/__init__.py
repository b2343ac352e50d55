"""From examples to tensors: readers, token indexers, the vocabulary and batches."""
