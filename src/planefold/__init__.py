"""Planefold shows what a neural network does to data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from planefold import views as views
    from planefold.analysis.contributions import contributions as contributions
    from planefold.analysis.counterfactuals import counterfactual as counterfactual
    from planefold.data.dataset import Dataset as Dataset
    from planefold.data.sources import dataset as dataset
    from planefold.errors import PlanefoldError as PlanefoldError
    from planefold.figure import Figure as Figure
    from planefold.figure import Page as Page
    from planefold.geometry.regions import regions as regions
    from planefold.importers.export import export as export
    from planefold.importers.models import from_model as from_model
    from planefold.importers.recorder import Recorder as Recorder
    from planefold.importers.recording.activations import from_activations as from_activations
    from planefold.learning.train import train as train
    from planefold.network import Encoder as Encoder
    from planefold.network import Layer as Layer
    from planefold.network import Network as Network
    from planefold.playground.widget import play as play
    from planefold.report.comparison import compare as compare
    from planefold.report.page import explain as explain
    from planefold.run.run import Run as Run
    from planefold.run.run import load as load
    from planefold.scene.theme import Theme as Theme

__version__ = "0.3.1"

# Each name is imported on first use, so that `import planefold` costs nothing.
_HOMES = {
    "Dataset": "data.dataset",
    "Encoder": "network",
    "Figure": "figure",
    "Layer": "network",
    "Network": "network",
    "Page": "figure",
    "PlanefoldError": "errors",
    "Recorder": "importers.recorder",
    "Run": "run.run",
    "Theme": "scene.theme",
    "compare": "report.comparison",
    "contributions": "analysis.contributions",
    "counterfactual": "analysis.counterfactuals",
    "dataset": "data.sources",
    "explain": "report.page",
    "export": "importers.export",
    "from_activations": "importers.recording.activations",
    "from_model": "importers.models",
    "load": "run.run",
    "play": "playground.widget",
    "regions": "geometry.regions",
    "train": "learning.train",
}
__all__ = [*_HOMES, "views"]


def __getattr__(name: str) -> Any:
    if name == "views":
        return import_module("planefold.views")
    if name not in _HOMES:
        raise AttributeError(f"module 'planefold' has no attribute {name!r}")
    return getattr(import_module(f"planefold.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
