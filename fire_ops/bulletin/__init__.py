"""The night's situation, its page and its alerts."""
