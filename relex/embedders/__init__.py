"""Token embedders: word vectors, offsets, and pretrained encoders, frozen or fine-tuned."""
