"""Many trainings and their probes as one piece of work."""
