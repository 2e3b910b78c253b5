"""The playground's names for what `scene.numerals` and `signs` hold."""

from planefold.scene.numerals import compact as figures
from planefold.views.parts.wiring.signs import sign_colour

__all__ = ["figures", "sign_colour"]
