"""Real training libraries under hptune, with the recipes in the docs."""
