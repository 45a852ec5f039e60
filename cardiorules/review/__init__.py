"""From thousands of significant rules to the few worth reading, for any algorithm."""
