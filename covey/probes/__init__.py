"""The shipped probes, which tell a heartbeat whether there is work."""
