"""A project on disk: its settings, and its SQL files as compiled jobs."""
