"""Testing an earlier rule set's findings on new patients."""
