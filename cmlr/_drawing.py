"""What all plots share."""

from typing import Any

from ._extras import require

SIZE = 8, 4.5  # inches, with room for a legend


def axes(ax: Any) -> Any:
    if ax is not None:
        return ax
    return require("matplotlib.pyplot", extra="plot").subplots(figsize=SIZE, layout="constrained")[
        1
    ]


def plain(name: object) -> str:
    """A name that matplotlib neither reads as mathematics nor hides for its leading underscore."""
    text = str(name).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def finish(ax: Any, **properties: Any) -> Any:
    """The legend stands beside the plot, where it covers nothing."""
    ax.set(**properties)
    ax.spines[["top", "right"]].set_visible(False)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1.01, 1))
    return ax
