"""C4.5 release 8 as J48 runs it, and the rules of its tree."""
