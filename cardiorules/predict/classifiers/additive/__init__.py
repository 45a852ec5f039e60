"""The `additive` classifier: a logistic regression, rounded to a table of points."""
