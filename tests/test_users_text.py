"""Users' names and values stay text in reports, charts, styles and logs."""

import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from odd_town import FILE, NAME, ODD, odd_inputs
from qgis.core import QgsProcessingFeedback, QgsRenderContext, QgsVectorLayer

from pipe_outlook.tools.headless import run


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.images, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.images += [dict(attributes)["src"]] if tag == "img" else []

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def made(town_file, tmp_path_factory):
    """Each tool's results and log."""
    folder, found = tmp_path_factory.mktemp("odd"), {}
    sewers, mains, meters = odd_inputs(town_file, folder)
    sewers["CLASSES"] = re.sub(r"\d", lambda grade: grade[0] + ODD, sewers["CLASSES"])

    def make(tool, inputs):
        feedback, stem = QgsProcessingFeedback(), folder / f"{tool} {FILE}"
        outputs = {"OUTPUT": f"{stem}.gpkg", "REPORT": f"{stem}.html", "OUTPUT_MODEL": f"{stem}.pipemodel"}
        found[tool] = run(tool, inputs | outputs | {"PREFIX": "é_"}, feedback) | {"log": feedback.htmlLog()}
        return found[tool]

    model = make("trainconditionmodel", sewers | {"METHOD": "gompitz"})["OUTPUT_MODEL"]
    make("compareconditionmodels", sewers | {"TREES": 5})
    layers = {"PIPES": sewers["PIPES"], "INSPECTIONS": sewers["INSPECTIONS"], "MODEL": model}
    predicted = {"INPUT": make("predictsewercondition", layers)["OUTPUT"], "CONSEQUENCE": "depth" + ODD}
    make("scorerisk", predicted)
    make("planinspections", predicted | {"KM_PER_YEAR": 3, "GROUP_BY": "soil" + ODD})
    make("planrenewals", layers | {"COST": "1000", "BUDGETS": "400000", "YEARS": 5, "GROUP_BY": "soil" + ODD})
    make("predictfailure", mains)
    make("comparefailuremodels", mains)
    make("profilemeters", meters | {"CLUSTERS": 3})
    return found


def test_reports_show_the_text_and_obey_none_of_it(made):
    for tool, results in made.items():
        with open(results["REPORT"], encoding="utf-8") as file:
            page = Page(file.read())
        assert NAME in page.text or ODD in page.text or FILE in page.text, tool
        assert "u" not in page.tags, tool
        for source in page.images:
            ElementTree.fromstring(base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"), validate=True))


def test_logs_obey_none_of_it(made):
    pages = [Page(results["log"]) for results in made.values()]
    assert not {"u", "img"} & {tag for page in pages for tag in page.tags}
    assert sum("<u>" in page.text for page in pages) >= 4


def test_styles_draw_every_feature(made):
    layers = [QgsVectorLayer(results.get("OUTPUT", "")) for results in made.values()]
    layers = [layer for layer in layers if layer.isSpatial()]
    assert len(layers) == 6
    for layer in layers:
        renderer, context = layer.renderer().clone(), QgsRenderContext()
        assert all(name.startswith("é_") for name in renderer.usedAttributes(context) & set(layer.fields().names()))
        renderer.startRender(context, layer.fields())
        colours = set()
        for feature in layer.getFeatures():
            context.expressionContext().setFeature(feature)
            colours.add(renderer.symbolsForFeature(feature, context)[0].color().name())
        renderer.stopRender(context)
        assert len(colours) > 1
