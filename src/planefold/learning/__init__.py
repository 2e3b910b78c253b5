"""Training, and the Run that it gives."""
