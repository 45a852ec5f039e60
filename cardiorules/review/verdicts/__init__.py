"""The reasons that an explanation gives, a file for each place where a rule can fall."""
