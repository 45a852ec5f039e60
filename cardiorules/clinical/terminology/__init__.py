"""What one code or one name means: a diagnosis, a procedure, a drug, a measurement or a smoking status."""
