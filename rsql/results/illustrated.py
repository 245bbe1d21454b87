"""What each result shows in HTML: its document, with a picture for the tables that have one."""

from collections.abc import Sequence

from rsql.output.document import Grid, Text
from rsql.output.result import Result
from rsql.output.visuals import Part
from rsql.results import pictures
from rsql.results.analysis import Analysis
from rsql.results.measures import Discretization, Measures, Significance
from rsql.results.reducts import Reduct, Reducts
from rsql.results.report import report


def illustrated(result: Result) -> Sequence[Part]:
    match result:
        case Analysis():
            return report(result)
        case Measures() if result.classes:
            return _replacing(result, 1, pictures.classes(result.classes, result.rows))
        case Significance():
            return _replacing(result, 0, pictures.significance(result.attributes))
        case Reduct() if result.curve:
            return _replacing(result, 0, pictures.curve(result.curve, len(result)))
        case Discretization():
            return _replacing(result, int(result.dependency_before is not None), pictures.bins(result.bins))
        case Reducts() if any(result.reducts):
            document = result.document()
            at = next(at for at, block in enumerate(document) if isinstance(block, Grid))
            return [*document[:at], *pictures.matrix(result.reducts, result.core), *document[at:]]
    return result.document()


def _replacing(result: Result, kept: int, picture: Sequence[Part]) -> list[Part]:
    """The picture takes the place of all the tables but the first `kept`, and of the notes on them."""
    summary = result.summary()
    grids = [at for at, block in enumerate(summary) if isinstance(block, Grid)]
    at = grids[kept] if kept < len(grids) else len(summary)
    prose = [block for block in summary[at:] if isinstance(block, Text) and block.style != "note"]
    return [*summary[:at], *picture, *prose, *result.document()[len(summary) :]]
