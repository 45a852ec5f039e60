"""The shortlist: findings chosen by what each adds to a regression of the outcome on those before it."""
