"""The searches. Each is a function from a plan to what it found."""
