"""A carotid phantom: ultrasound frames from moving scatterers, with exact truth."""

from intima_adapters.simulator.changes import change_scene
from intima_adapters.simulator.draws import FAMILIES, Family, draw_scene
from intima_adapters.simulator.scene import Jump, Lesion, Lift, Scene, Shadow
from intima_adapters.simulator.simulator import Simulator
from intima_adapters.simulator.truth import Truth

__all__ = [
    "FAMILIES",
    "Family",
    "Jump",
    "Lesion",
    "Lift",
    "Scene",
    "Shadow",
    "Simulator",
    "Truth",
    "change_scene",
    "draw_scene",
]
