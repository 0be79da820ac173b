"""From results to layers, styles and files, all or nothing."""
