"""CN2 and AQ. Both find a rule by beam search, set aside the rows that it covers, and repeat."""
