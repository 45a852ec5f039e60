"""A grown decision tree: predicting with it, storing it and showing it. Growing is in `miners.c45`."""
