"""What each model learns from, its review, and when it is trained again."""
