"""Fire events, and the model of their chance in each cell and day."""
