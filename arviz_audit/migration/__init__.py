"""Plan and apply the ports from ArviZ 0.x to 1.x that the `api` rules offer."""
