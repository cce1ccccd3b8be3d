"""How far speakers and sites are from one another, without labels."""
