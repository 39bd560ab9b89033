"""The conversations in the data exports of ChatGPT and Claude."""
