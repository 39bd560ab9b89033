"""The dispatcher: claiming turns, watching them and taking them back."""
