"""The algorithms. Each is an `Algorithm`, and `registry` lists them."""
