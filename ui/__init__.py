"""What the plugin adds to QGIS Desktop outside the Processing toolbox."""
