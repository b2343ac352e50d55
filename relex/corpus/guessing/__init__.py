"""All that relex guesses about a file: its layout, its header, and what its offsets count.

It should not grow. A file that it cannot place is refused, with the way to `relex.prepare`.
"""
