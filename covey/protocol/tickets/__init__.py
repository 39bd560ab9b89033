"""What is sent to outside systems, and how far they have been polled."""
