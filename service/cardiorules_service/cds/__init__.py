"""CDS Hooks 2.0: discovery, prefetch, cards and client tokens."""
