"""Starts a framework's profiler with the options that FLOPs need."""
