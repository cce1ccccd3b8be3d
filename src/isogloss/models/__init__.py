"""Recipes, pooling, the ridge, labels, places, and the saved form."""
