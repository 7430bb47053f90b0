import subprocess
import sys
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import HEADER, write_csv
from matplotlib.backends.backend_agg import FigureCanvasAgg

import kgdrive
from kgdrive.fleet.neighbourhood import neighbourhood
from kgdrive.report.drawing import neighbourhood_figure, neighbourhood_svg

ODD = "$a$/<b>&"


@pytest.fixture(autouse=True)
def _built(_own_folder):
    rows = ["2018-01-01,A,OLD,0,1,", "2018-01-03,A,WDC WUH721414ALE6L4,1,2,8", f"2018-01-04,{ODD},M,0,0,0"]
    kgdrive.build_kg(write_csv(Path("a.csv"), *rows, header=HEADER + ",smart_197_raw"), mapping="paper", index=False)


def facts(graph):
    return {edge.predicate: edge.object.label for edge in graph.edges}


def test_a_reading_shows_what_was_so_on_its_day():
    first = {"date": "2018-01-01", "drive": "A", "smart5": "1", "status": "Good", "model": "OLD"}
    assert facts(neighbourhood("A", date="2018-01-01")) == first
    last = {"date": "2018-01-03", "smart5": "2", "smart197": "8", "status": "Failed", "model": "WDC WUH721414ALE6L4"}
    assert facts(neighbourhood("A")) == first | last


@pytest.mark.parametrize(
    ("serial", "day", "message"), [("B", None, "no drive with"), ("A", "2018-01-04", "The nearest is of 2018-01-03")]
)
def test_a_reading_that_is_not_there(serial, day, message):
    with pytest.raises(kgdrive.KgdriveError, match=message):
        kgdrive.draw(serial, "a.png", date=day)
    assert not Path("a.png").exists()


def test_a_serial_stays_text():
    assert ODD in ElementTree.fromstring(neighbourhood_svg(neighbourhood(ODD), ["smart5"])).itertext()


@pytest.mark.parametrize("mapping", ["paper", "default"])
def test_no_label_covers_another_or_leaves_the_picture(mapping):
    kgdrive.build_kg("a.csv", mapping=mapping, index=False, workspace=mapping)
    graph = neighbourhood("A", workspace=mapping)
    figure = neighbourhood_figure(graph)
    boxes = [text.get_window_extent(FigureCanvasAgg(figure).get_renderer()) for text in figure.axes[0].texts]
    assert len(boxes) == 2 + 2 * len(graph.edges)
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_the_command_writes_a_picture_without_torch():
    command = [sys.executable, "-X", "importtime", "-m", "kgdrive", "draw", "A", "-o", "a.png"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert Path("a.png").read_bytes().startswith(b"\x89PNG") and " torch\n" not in done.stderr
