"""A rule set as one self-contained HTML page."""
