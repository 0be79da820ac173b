"""Speed and accuracy, measured. Each topic's module has `speed(folder)` and `accuracy(folder)`, which print figures."""
