"""Reading files, profiling columns and recognising clinical concepts."""
