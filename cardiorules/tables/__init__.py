"""The table of patients: its columns, their profiles and concepts, and filling its gaps."""
