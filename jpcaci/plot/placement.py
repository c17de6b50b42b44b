"""Labels that keep clear of each other. This imports matplotlib, so it is imported on use."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox

_GAPS = (4, 12, 22, 34, 48, 64)  # in points
_TURNS = np.radians([0, 30, -30, 60, -60, 90, -90, 135, -135, 180])


class Placement(Artist):
    """Moves labels just before they are drawn: only then is the size of their Axes known."""

    zorder = -1

    def __init__(self, ax: Axes) -> None:
        super().__init__()
        self._ax = ax
        self.labels: list[Annotation] = []
        self.set_in_layout(False)

    @classmethod
    def of(cls, ax: Axes) -> "Placement":
        if not any(isinstance(each, cls) for each in ax.artists):
            ax.add_artist(cls(ax))
        return next(each for each in ax.artists if isinstance(each, cls))

    def draw(self, renderer: RendererBase) -> None:
        frame, point = self._ax.bbox, self._ax.figure.dpi / 72
        anchors = [self._ax.transData.transform(label.xy) for label in self.labels]
        taken = [Bbox([anchor, anchor]).padded(2 * point) for anchor in anchors]
        if legend := self._ax.get_legend():
            taken.append(legend.get_window_extent(renderer))
        origin = self._ax.transData.transform((0, 0))
        for label, anchor in zip(self.labels, anchors, strict=True):
            label.set_visible(True)
            half = (np.array(Text.get_window_extent(label, renderer).size) + point) / 2
            # Away from the origin is away from the crowd.
            angles = np.arctan2(*(anchor - origin)[::-1]) + _TURNS
            ways = np.c_[np.cos(angles), np.sin(angles)]
            clear = half * ways / np.abs(ways).max(1, keepdims=True)
            for offset in np.concatenate([clear + gap * point * ways for gap in _GAPS]):
                box = Bbox([anchor + offset - half, anchor + offset + half])
                inside = frame.contains(*box.min) and frame.contains(*box.max)
                if inside and not box.count_overlaps(taken):
                    label.set_position(offset / point)
                    taken.append(box)
                    break
            else:
                label.set_visible(False)
