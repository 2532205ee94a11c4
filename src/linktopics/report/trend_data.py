"""The trends, as the page draws them."""

from typing import Any

import numpy as np

from linktopics.model.describe.summaries import Record
from linktopics.model.fitted import FittedModel
from linktopics.model.literature.trends import by_trend, drawn_years, has_years, trend_records
from linktopics.report.group_data import MOST_COMMUNITIES


def trend_data(fitted: FittedModel) -> dict[str, Any] | None:
    """Shares and changes are in percentage points."""
    if not has_years(fitted):
        return None
    result = trend_records(fitted)
    drawn, documents = drawn_years(result["documents"]), np.array(result["documents"])

    def series(record: Record, key: str) -> dict[str, Any]:
        change = [record[f"change{end}"] for end in ("", "_low", "_high")]
        shares = np.array([record[f"shares{end}"] for end in ("", "_low", "_high")])
        return {
            "number": record[key],
            "name": record["name"],
            "trend": record["trend"],
            "change": None if None in change else np.round(100 * np.array(change), 2).tolist(),
            "shares": np.round(100 * shares[:, drawn], 2).tolist(),
        }

    largest = sorted(result["communities"], key=lambda r: -sum(r["sizes"]))[:MOST_COMMUNITIES]
    return {
        "years": np.array(result["years"])[drawn].tolist(),
        "documents": documents[drawn].tolist(),
        "thin": int(documents[~drawn].sum()),
        "undated": result["undated"],
        "topics": [series(record, "topic") for record in by_trend(result["topics"])],
        "communities": [series(record, "community") for record in by_trend(largest)],
    }
