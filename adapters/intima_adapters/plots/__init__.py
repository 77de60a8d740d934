"""Pictures of results. Overlays need only Pillow; `charts` needs the `plots` extra."""

from intima_adapters.plots.overlay import overlay_picture
from intima_adapters.plots.writer import OverlayWriter, check_overlay_path

__all__ = ["OverlayWriter", "check_overlay_path", "overlay_picture"]
