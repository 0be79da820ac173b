"""Results in, charts and HTML out. Nothing here imports QGIS or Qt."""
