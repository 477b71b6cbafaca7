"""Pulumi components, one per file."""
