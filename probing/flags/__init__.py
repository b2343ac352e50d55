"""The flags of `probe` and `study`. These import nothing heavy, so that help comes at once."""
