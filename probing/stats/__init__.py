"""Resampling, intervals, and the rule that turns them into answers."""
