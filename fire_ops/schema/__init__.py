"""The vocabulary: names, units, classes, legends and days. It imports nothing else of ours."""
