"""The inspector dock, which follows the selection in the active layer."""

import re
from contextlib import suppress
from typing import Any

from qgis.core import QgsVectorLayer
from qgis.gui import QgsDockWidget
from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ..processing_provider.writing.curve_store import attributes_of
from .inspector_chart import ChartView
from .inspector_lookup import Answer, Lookup, Result, results_in

# Words that end like an id, and the row numbers of GeoPackages and geodatabases.
_NO_ID = re.compile(r"(laid|valid|void|paid|grid|^(ogc_)?fid|^objectid)$", re.IGNORECASE)


class Inspector(QgsDockWidget):
    """`answer` is what it shows, and None while that is being looked up."""

    def __init__(self, iface: Any) -> None:
        super().__init__(iface.mainWindow())
        self.setObjectName("pipe_outlook_inspector")
        self.setWindowTitle(self.tr("Pipe Outlook inspector"))
        self.iface, self.position = iface, 0
        self.layer: QgsVectorLayer | None = None
        self.results: list[Result] = []
        self.answer: Answer | None = None
        self.lookup = Lookup(self)
        self.lookup.answered.connect(self._show)
        # One edit can send thousands of signals.
        self.soon = _timer(self, 0, self._refresh)
        # A quick answer replaces the last without a blank in between.
        self.slow = _timer(self, 150, lambda: self._fill(Answer(None, self.tr("Working out the curve") + "…")))
        self._build()
        iface.currentLayerChanged.connect(self._follow)
        self.visibilityChanged.connect(self._changed)
        self._follow(iface.activeLayer())

    def _build(self) -> None:
        self.title, self.choice, self.scroll = _label(""), QComboBox(), QScrollArea()
        # A long name must not widen the dock.
        self.title.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.choice.setToolTip(self.tr("This layer holds several results"))
        self.choice.activated.connect(self._changed)
        self.back = self._arrow(Qt.ArrowType.LeftArrow, self.tr("Previous selected feature"), -1)
        self.forward = self._arrow(Qt.ArrowType.RightArrow, self.tr("Next selected feature"), 1)
        select = QToolButton()
        select.setDefaultAction(self.iface.actionSelectRectangle())
        self.scroll.setWidgetResizable(True)
        self.scroll.setFrameShape(QFrame.Shape.NoFrame)
        self.scroll.setMinimumWidth(self.fontMetrics().height() * 20)
        top, body = QHBoxLayout(), QWidget()
        for widget in (select, self.title, self.choice, self.back, self.forward):
            top.addWidget(widget, int(widget is self.title))
        layout = QVBoxLayout(body)
        layout.addLayout(top)
        layout.addWidget(self.scroll)
        self.setWidget(body)

    def _arrow(self, arrow: Qt.ArrowType, tip: str, step: int) -> QToolButton:
        def move() -> None:
            self.position += step
            self._changed()

        button = QToolButton()
        button.setArrowType(arrow)
        button.setToolTip(tip)
        button.clicked.connect(move)
        return button

    def remove(self) -> None:
        self.iface.currentLayerChanged.disconnect(self._follow)
        self._follow(None)
        self.iface.removeDockWidget(self)
        self.soon.stop()
        self.slow.stop()
        self.lookup.close()
        self.deleteLater()

    def _signals(self, layer: QgsVectorLayer) -> list[tuple[Any, Any]]:
        changes = layer.attributeValueChanged, layer.updatedFields, layer.dataChanged, layer.afterRollBack
        return [
            (layer.selectionChanged, self._selected),
            (layer.willBeDeleted, self._follow),
            *((signal, self._changed) for signal in changes),
        ]

    def _follow(self, layer: Any = None) -> None:
        if self.layer is not None:
            for signal, slot in self._signals(self.layer):
                with suppress(TypeError):
                    signal.disconnect(slot)
        self.layer = layer if isinstance(layer, QgsVectorLayer) else None
        if self.layer is not None:
            for signal, slot in self._signals(self.layer):
                signal.connect(slot)
        self._selected()

    def _selected(self, *_: object) -> None:
        self.position = 0
        self._changed()

    def _changed(self, *_: object) -> None:
        self.answer = None
        self.lookup.cancel()
        self.soon.start()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        layer = self.layer
        self._offer(results_in(layer) if layer is not None else [])
        ids = sorted(layer.selectedFeatureIds()) if layer is not None and self.results else []
        self.back.setVisible(len(ids) > 1)
        self.forward.setVisible(len(ids) > 1)
        self.title.setText(layer.name() if layer is not None else "")
        if layer is None or not self.results:
            hint = self.tr("In the Layers panel, click a layer of sewers, mains or meters with Pipe Outlook's results.")
            self._show(Answer(None, hint))
            return
        self.position %= max(len(ids), 1)
        feature = layer.getFeature(ids[self.position]) if ids else None
        if feature is None or not feature.isValid():
            self._show(Answer(None, self.tr("Select a feature, on the map or in the attribute table.")))
            return
        result = self.results[self.choice.currentIndex()]
        attributes = attributes_of(feature)
        name = _name_of(attributes, feature.id())
        several = self.tr("{name} ({number} of {count:,})").format(name=name, number=self.position + 1, count=len(ids))
        self.title.setText(several if len(ids) > 1 else name)
        self.slow.start()
        self.lookup.ask(layer, result, attributes)

    def _offer(self, results: list[Result]) -> None:
        if results != self.results:
            self.results = results
            self.choice.clear()
            self.choice.addItems([result.prefix + result.topic.field for result in results])
        self.choice.setVisible(len(results) > 1)

    def _show(self, answer: Answer) -> None:
        self.slow.stop()
        self._fill(answer)
        self.answer = answer

    def _fill(self, answer: Answer) -> None:
        body, page = QWidget(), answer.page
        layout = QVBoxLayout(body)
        layout.setContentsMargins(0, 0, 0, 0)
        if page:
            headline = _label(page.headline)
            font = headline.font()
            font.setBold(True)
            headline.setFont(font)
            layout.addWidget(headline)
        for text in filter(None, [page.reasons if page else "", answer.problem]):
            layout.addWidget(_label(text))
        if page:
            for chart in page.charts:
                layout.addWidget(ChartView(chart))
            facts = QFormLayout()
            for name, text in page.facts:
                label = _label(name)
                label.setWordWrap(False)
                facts.addRow(label, _label(text))
            layout.addLayout(facts)
            if page.note:
                layout.addWidget(_label(self.tr("Note: {note}").format(note=page.note)))
        layout.addStretch()
        self.scroll.setWidget(body)


def _timer(parent: QWidget, milliseconds: int, slot: Any) -> QTimer:
    timer = QTimer(parent)
    timer.setSingleShot(True)
    timer.setInterval(milliseconds)
    timer.timeout.connect(slot)
    return timer


def _label(text: str) -> QLabel:
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    label.setWordWrap(True)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


def _name_of(attributes: dict[str, Any], feature_id: int) -> str:
    """By the first field that looks like an id. QGIS's display name would be cond_name."""
    for name, value in attributes.items():
        if name.casefold().endswith("id") and not _NO_ID.search(name) and value is not None:
            return f"{name} {value}"
    return f"#{feature_id}"
