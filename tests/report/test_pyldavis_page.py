"""pyLDAvis's own page, in a browser, with the scripts that its package ships."""

from pathlib import Path

import numpy as np
import pyLDAvis
from pyLDAvis import urls

from linktopics import to_pyldavis
from tests.small_models import small_model

RADII_FOR_WORD = """async (word) => {
  const term = [...document.querySelectorAll("text.terms")].find((t) => t.textContent === word);
  term.dispatchEvent(new MouseEvent("mouseover"));
  const circles = [...document.querySelectorAll("circle.dot")];
  while (circles.some((circle) => circle.__transition)) await new Promise(requestAnimationFrame);
  return circles.map((circle) => Number(circle.getAttribute("r")));
}"""


def test_pointing_at_a_word_swells_the_circle_of_its_topic(tab, tmp_path):
    model = small_model("directed")
    prepared = pyLDAvis.prepare(**to_pyldavis(model), R=40, lambda_step=1, n_jobs=1)
    local = {"d3_url": urls.D3_LOCAL, "ldavis_url": urls.LDAVIS_LOCAL}
    local["ldavis_css_url"] = urls.LDAVIS_CSS_LOCAL
    addresses = {name: Path(file).as_uri() for name, file in local.items()}
    pyLDAvis.save_html(prepared, str(path := tmp_path / "page.html"), **addresses)
    (page := tab).goto(path.as_uri())
    page.wait_for_selector("text.terms")
    for topic, probabilities in enumerate(model.components_):
        radii = page.evaluate(RADII_FOR_WORD, model.vocabulary_[probabilities.argmax()])
        assert np.argmax(radii) == topic
    assert page.locator("text.txt").all_text_contents() == ["1", "2", "3", "4"]
