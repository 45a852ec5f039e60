"""Code systems."""

LOINC = "http://loinc.org"
