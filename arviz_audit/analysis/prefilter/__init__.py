"""Fast text searches that skip code which cannot have a finding. They must never change the result."""
