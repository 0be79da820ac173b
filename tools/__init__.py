"""Scripts for developers, run through dev.py. They are not part of the plugin."""
