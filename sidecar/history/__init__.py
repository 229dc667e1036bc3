"""Stored nights and marks, in SQLite."""
