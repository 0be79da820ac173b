"""Data frames in, typed results out. Nothing here imports QGIS or Qt."""
