"""Other frameworks' models in, and ONNX out."""
