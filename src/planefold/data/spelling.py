from planefold.cells.spelling import folded

__all__ = ["folded"]
