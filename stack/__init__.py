"""Weir: deploy a folder of Flink SQL files with Pulumi."""
