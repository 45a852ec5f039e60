"""Apriori: class rules, and association rules where the job has no outcome."""
