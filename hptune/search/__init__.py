"""The one loop, and what decides which trial runs next."""
