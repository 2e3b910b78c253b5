"""The views. Each takes a run or a bare network, and gives a Figure."""

from planefold.views.activations import activations as activations
from planefold.views.data import data as data
from planefold.views.graph import graph as graph
from planefold.views.health import health as health
from planefold.views.lines import lines as lines
from planefold.views.neuron import neuron as neuron
from planefold.views.probe import probe as probe
from planefold.views.regions import regions as regions
from planefold.views.space import space as space
from planefold.views.training import training as training
from planefold.views.view import VIEWS as VIEWS
from planefold.views.warp import warp as warp
