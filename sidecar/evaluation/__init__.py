"""Metrics, comparison and the gate. Pure: runs and judgments in, numbers out."""
