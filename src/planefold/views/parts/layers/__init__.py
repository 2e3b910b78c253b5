"""The rows as each layer holds them, for any model."""
