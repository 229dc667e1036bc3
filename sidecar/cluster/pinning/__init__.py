"""Keeping a job on one state of an index, and what that state makes cheap."""
