"""The rule set: its summary, its pages, its exports and its report."""
