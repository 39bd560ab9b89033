"""Reading what test runners print, and deciding whose fault a failure is."""
