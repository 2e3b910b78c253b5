import numpy as np
import pytest

from planefold.errors import PlanefoldError
from planefold.scene.theme import INK, PAPER, THEMES, Theme, class_colour, class_shape, palette

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISIONS = {
    "full": np.eye(3),
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
}
TO_CONES = np.array([[0.412, 0.536, 0.051], [0.212, 0.681, 0.107], [0.088, 0.282, 0.630]])
TO_OKLAB = np.array([[0.210, 0.794, -0.004], [1.978, -2.429, 0.451], [0.026, 0.783, -0.809]])


@pytest.mark.parametrize("vision", VISIONS)
@pytest.mark.parametrize("theme", THEMES)
def test_twenty_classes_and_the_paper_stay_apart(theme, vision):
    rgb = palette(theme)[[*class_colour(np.arange(20)).astype(int), PAPER], :3]
    linear = (((rgb + 0.055) / 1.055) ** 2.4 @ np.transpose(VISIONS[vision])).clip(0, 1)
    lab = np.cbrt(linear @ TO_CONES.T) @ TO_OKLAB.T
    apart = np.linalg.norm(lab[:, None] - lab, axis=2) + np.eye(21)
    # About 0.02 is just noticeable.
    assert apart.min() > 0.04
    assert apart[:5, :5].min() > 0.09


def test_no_two_of_a_hundred_classes_look_alike():
    assert len({(class_colour(i), class_shape(i)) for i in range(100)}) == 100


def test_chosen_colours_come_first_and_later_classes_stay_apart():
    colours = palette(Theme(colors="#f28e1c, teal"))[class_colour(np.arange(20)).astype(int), :3]
    assert (colours[:2] * 255).round().tolist() == [[242, 142, 28], [0, 128, 128]]
    assert np.sort(np.linalg.norm(colours[:, None] - colours, axis=2))[:, 1].min() > 0.1


@pytest.mark.parametrize("background", ["#fffdf7", "black", "navy", "gold", "#777777", "red"])
def test_the_ink_stands_out_on_any_background(background):
    rgb = palette(Theme(background=background))[[PAPER, INK], :3]
    luminance = ((rgb + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722] + 0.05
    assert luminance.max() / luminance.min() > 3.5


@pytest.mark.parametrize(
    ("theme", "message"),
    [
        ({"colours": ["red"]}, "Choose from: colors"),
        ({"colors": ["red", "reddish"]}, "not 'reddish'"),
        ({"colors": {"a": "red"}}, "in the order of the classes"),
        ({"accent": 3}, "accent takes colours"),
        ({"font": 'x"}</style>'}, "name of a family"),
        ({"font_size": "big"}, "font_size must be"),
        (["dark"], "light, dark"),
    ],
)
def test_a_bad_theme_is_refused(theme, message):
    with pytest.raises(PlanefoldError, match=message):
        Theme.of(theme)
