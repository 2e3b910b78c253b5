"""Running any model, and keeping its spaces."""
