"""The teams that `covey init` sets up and `covey upgrade` keeps up to date."""
