"""The real tools on the invented town. Each topic's module has `show(town, folder)`, which gives its map layers."""
