"""The steps of `probing.run`: read the options, measure each source, and join the results."""
