"""What moves: stages, checkpoints and steps of training."""
