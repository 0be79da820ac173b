"""The Processing tools. Heavy libraries are imported when a tool runs, not when QGIS starts."""
