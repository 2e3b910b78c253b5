"""The lens: a language model's next word, layer by layer."""
