"""From found rules to the few worth reading: tests, productivity, the shortlist, risk and explanations."""
