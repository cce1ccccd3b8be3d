"""Every modelling choice, and the recipes that are built in."""
