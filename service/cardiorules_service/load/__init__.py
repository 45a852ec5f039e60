"""What keeps slow clients and heavy requests from holding anything that probes and EHR calls need."""
