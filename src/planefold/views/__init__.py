"""The views. Each takes a run or a bare network, and gives a Figure."""

from planefold.views.activations import activations as activations
from planefold.views.backprop import backprop as backprop
from planefold.views.capacity import capacity as capacity
from planefold.views.data import data as data
from planefold.views.descent import descent as descent
from planefold.views.graph import graph as graph
from planefold.views.health import health as health
from planefold.views.lines import lines as lines
from planefold.views.moves import moves as moves
from planefold.views.neuron import neuron as neuron
from planefold.views.pieces import pieces as pieces
from planefold.views.probe import probe as probe
from planefold.views.regions import regions as regions
from planefold.views.space import space as space
from planefold.views.surfaces import surfaces as surfaces
from planefold.views.training import training as training
from planefold.views.vectors import vectors as vectors
from planefold.views.view import VIEWS as VIEWS
from planefold.views.warp import warp as warp
