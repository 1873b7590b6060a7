"""The code and data that trials depend on: finding them, and telling which version each trial ran on."""
