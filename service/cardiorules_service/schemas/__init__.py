"""Requests are checked by these schemas, and responses described by them."""
