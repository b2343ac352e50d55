"""The `relex` command."""
