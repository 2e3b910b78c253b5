"""Reading a language model on a prompt, for the lens."""
