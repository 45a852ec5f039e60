"""Which mined rules fit a single patient: yes, no, or undecided."""
