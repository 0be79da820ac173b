"""From layers, however untidy, to data frames."""
