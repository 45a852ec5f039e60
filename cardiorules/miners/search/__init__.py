"""The exhaustive search that Apriori, association rules, subgroups and emerging patterns share."""
