"""Reads captures on many workers, and merges them as a tree."""
