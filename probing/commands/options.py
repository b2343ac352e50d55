"""The released home of the shared flags."""

from probing.flags.shared import SHARED, add_probe_options, count

__all__ = ["SHARED", "add_probe_options", "count"]
