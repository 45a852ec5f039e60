"""What a job asks for, and what that means on its table: options, cohort, outcome and plan."""
