"""Decides what each job runs next, and from which state. It changes nothing itself."""
