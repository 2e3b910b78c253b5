"""The views. Each takes a run or a bare network, and gives a Figure."""

from planefold.views.dense.activations import activations as activations
from planefold.views.dense.backprop import backprop as backprop
from planefold.views.dense.capacity import capacity as capacity
from planefold.views.dense.data import data as data
from planefold.views.dense.descent import descent as descent
from planefold.views.dense.graph import graph as graph
from planefold.views.dense.health import health as health
from planefold.views.dense.lines import lines as lines
from planefold.views.dense.live.view import live as live
from planefold.views.dense.moves import moves as moves
from planefold.views.dense.neuron.view import neuron as neuron
from planefold.views.dense.pieces import pieces as pieces
from planefold.views.dense.probe import probe as probe
from planefold.views.dense.regions.view import regions as regions
from planefold.views.dense.space import space as space
from planefold.views.dense.surfaces.view import surfaces as surfaces
from planefold.views.dense.training import training as training
from planefold.views.dense.vectors.view import vectors as vectors
from planefold.views.dense.versus import versus as versus
from planefold.views.dense.warp.view import warp as warp
from planefold.views.importance.view import importance as importance
from planefold.views.spaces.layers.view import layers as layers
from planefold.views.spaces.lens.view import lens as lens
from planefold.views.spaces.mistakes.view import mistakes as mistakes
from planefold.views.view import VIEWS as VIEWS
from planefold.views.why.view import why as why
