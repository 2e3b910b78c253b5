"""Fewer rows, for views that draw each one several times or with an arrow."""

from dataclasses import replace

import numpy as np

from planefold.geometry.statistics import evenly
from planefold.views.dense_context import DenseContext


def thinned(context: DenseContext, most: int) -> DenseContext:
    """The context with about `most` of its rows, and every class."""
    kept = np.zeros(len(context.shown), bool)
    kept[evenly(len(kept), most)] = True
    if context.classes:
        kept[np.unique(context.y, return_index=True)[1]] = True
    return context if kept.all() else replace(context, shown=context.shown[kept])
