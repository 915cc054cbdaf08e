"""What is published, and from what: the layer between the science and the store."""
