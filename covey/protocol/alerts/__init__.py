"""What the author needs to know: stalls, notices and notifications."""
