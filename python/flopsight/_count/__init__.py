"""Exports a framework's model as a file that `flopsight count` reads. Nothing here works out a cost."""
