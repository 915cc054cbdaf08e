"""The fire watch: rounds through the day, and reported fires."""
