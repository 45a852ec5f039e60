"""Conditions, bitsets, counts, trees and the rule table."""
