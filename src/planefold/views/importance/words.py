"""The words that carry each answer, as bars."""

import numpy as np

from planefold.analysis.carriers import Carriers, carriers_of
from planefold.analysis.effects import class_position
from planefold.analysis.removal import REMOVED, explained_rows
from planefold.arrays import Numeric
from planefold.run.run import Run
from planefold.scene import Choice, Panel, Scene, control, take
from planefold.scene.words import shorten
from planefold.views.naming import class_names
from planefold.views.options import Name
from planefold.views.parts import contribution_scale as scale
from planefold.views.parts.charts import bar_chart, bar_frame
from planefold.views.wording import counted

MOST_BARS = 8


def carriers(run: Run) -> list[Carriers]:
    return carriers_of(run, scale.noticeable_size(run) / 2)


def word_importance(run: Run, of: Name | None) -> Scene:
    """Two classes stand side by side. Of more, a menu chooses one."""
    found, names = carriers(run), class_names(run) or ["a lower value", "a higher value"]
    longest = [each.words[0].total if each.words else 0 for each in found]
    start = np.argmax(longest) if of is None else class_position(run, of)
    chosen = control("class", start)
    reach = 1.02 * max(*longest, 4 * scale.noticeable_size(run))
    bars = [[*each.words, *[("", 0, 0.0)] * MOST_BARS][:MOST_BARS] for each in found]
    words = [[shorten(word, 240, 12) for word, _, _ in each] for each in bars]
    counts = [[counted(n, "sentence") if n else "" for _, n, _ in each] for each in bars]
    totals = np.array([[total for *_, total in each] for each in bars])
    among = [f"Of {counted(each.sentences, 'sentence')} explained" for each in found]
    notes = np.where(longest, among, [f"{said}; no word stands out" for said in among])

    def panel(side: Numeric) -> Panel:
        frame = bar_frame(0, reach, MOST_BARS)
        colour = scale.direction_colour(run, 1 if run.classes else side - 0.5, side)
        texts = take(words, side), take(counts, side)
        return Panel(
            frame,
            bar_chart(frame, (0, take(totals, side)), *texts, fill=colour, tint=0.85),
            take([shorten(f"For {name}", 380, 15) for name in names], side),
            (f"{scale.score_word(run)}, summed over those sentences", None),
            note=take(notes, side),
        )

    return Scene(
        "Which words carry each answer",
        "A word carries a sentence's answer if it is among those that add most to its score.",
        [panel(chosen)] if len(found) > 2 else [panel(0), panel(1)],
        widgets=[Choice(chosen, "Class", names)] if len(found) > 2 else [],
        notes=[
            f"These come from {len(explained_rows(run)):,} of the {len(run.scores):,} sentences: "
            "typical ones, the surest mistakes and doubtful labels.",
            REMOVED["text"],
        ],
    )
