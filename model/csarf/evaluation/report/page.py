"""The report: one HTML page that needs nothing else."""

from collections.abc import Sequence
from importlib.resources import files

import jinja2

from csarf.evaluation.assessment import Assessment, assess
from csarf.evaluation.report import curves, figures, plots
from csarf.evaluation.report.summaries import cautions, summaries
from csarf.evaluation.run import Run
from csarf.tables import Layout, describe


def render(
    title: str,
    layout: Layout,
    runs: Sequence[Run],
    beta: float | None = None,
    instant: Sequence[Run] = (),
    assessments: Sequence[Assessment] = (),
) -> str:
    """The runs must be over the same rows, with both classes among those graded.

    If their labels came late, `instant` holds each model's run with the same labels on time.
    `assessments` are those of the runs, if they have been made already.
    """
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"percent": figures.percent, "count": "{:,}".format}
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    assessments = assessments or [assess(run, beta) for run in runs]
    qualities = [assessment.quality for assessment in assessments]
    return environment.from_string(template).render(
        title=title,
        graded=figures.what_was_graded(runs[0]),
        columns=describe(layout),
        warnings=[*layout.warnings, *cautions(assessments)],
        sections=figures.side_by_side(qualities),
        summaries=list(summaries(assessments, is_wide=True)),
        prices=runs[0].prices,
        delay_costs=[
            figures.cost_of_delay(late, run.quality())
            for late, run in zip(qualities, instant, strict=False)
        ],
        models=[
            {
                "name": run.name,
                "colour": colour,
                "gives_probabilities": run.gives_probabilities,
                "confusion": quality.confusion,
                "has_precision": quality.precision.fraud is not None,
                "thresholds": curves.by_threshold(run.graded()),
                "n_drifts": len(run.drifts),
                "over_time": plots.over_time(run),
            }
            for run, quality, colour in zip(runs, qualities, plots.COLOURS, strict=False)
        ],
        precision_recall=plots.precision_recall(runs),
        catch_by_alerts=plots.catch_by_alerts(runs),
        calibration=plots.calibration(runs),
    )
