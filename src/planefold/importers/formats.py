"""The suffixes of model files."""

FORMATS = {
    ".onnx": "ONNX",
    ".keras": "Keras",
    ".h5": "Keras",
    ".hdf5": "Keras",
    ".safetensors": "safetensors",
    ".pt": "PyTorch",
    ".pth": "PyTorch",
    ".ckpt": "PyTorch",
    ".bin": "PyTorch",
}
PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".sav", ".dill")
