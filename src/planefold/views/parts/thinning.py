"""Fewer rows, for views that draw each one several times or with an arrow."""

from dataclasses import replace

import numpy as np

from planefold.views.subject import Subject


def thinned(subject: Subject, most: int) -> Subject:
    """The subject with about `most` of its rows, which are shuffled already, and every class."""
    kept = np.arange(len(subject.shown)) < most
    if subject.network.classes:
        kept[np.unique(subject.y, return_index=True)[1]] = True
    return subject if kept.all() else replace(subject, shown=subject.shown[kept])
