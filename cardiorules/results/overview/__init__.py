"""What a rule set keeps of its cohort beside the rules: baseline characteristics and calibration, as aggregates."""
