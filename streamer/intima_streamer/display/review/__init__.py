"""Reviewing a file: its automatic result, and the edits that are kept beside it."""
