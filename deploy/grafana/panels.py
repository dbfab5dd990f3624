"""The kinds of panel. Each takes plain PromQL, and narrows it to the chosen job."""

import re
from string import ascii_uppercase
from typing import TypeVar

from grafana_foundation_sdk.builders import common, dashboard, heatmap, prometheus, stat, timeseries
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as parts
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

DATASOURCE = styles.DataSourceRef(type_val="prometheus", uid="${datasource}")

# Grafana's names for units.
SHARE, COUNT, NUMBER, PER_SECOND = "percentunit", "locale", "none", "cps"
SECONDS, BYTES = "s", "bytes"

Panel = stat.Panel | timeseries.Panel | heatmap.Panel
_Kind = TypeVar("_Kind", stat.Panel, timeseries.Panel, heatmap.Panel)

_METRIC = re.compile(r"\b(csarf_\w+|process_\w+|up|ALERTS)\b(\{)?")
_UNDEFINED = parts.SpecialValueMap(
    parts.DashboardSpecialValueMapOptions(
        parts.SpecialValueMatch.NULL_AND_NAN, parts.ValueMappingResult("undefined", "gray")
    )
)


def in_job(query: str) -> str:
    return _METRIC.sub(lambda found: found[1] + '{job="$job"' + (", " if found[2] else "}"), query)


def rate(counter: str, by: str = "") -> str:
    """Per second, over all instances."""
    return f"sum{f' by ({by}) ' if by else ''}(rate({counter}[$__rate_interval]))"


def figure(
    title: str, about: str, unit: str, query: str, *, width: int = 6, color: str = "text"
) -> stat.Panel:
    """One number, as it is now."""
    # An instant query: over a range, Grafana would pass over NaN and show an older value.
    return (
        _described(stat.Panel(), title, about, unit, width)
        .height(4)
        .with_target(_target(query).instant())
        .reduce_options(common.ReduceDataOptions().calcs(["last"]))
        .graph_mode(styles.BigValueGraphMode.NONE)
        .color_scheme(dashboard.FieldColor().mode(parts.FieldColorModeId.FIXED).fixed_color(color))
        .mappings([_UNDEFINED])
    )


def verdict(title: str, about: str, query: str, words: dict[int, tuple[str, str]]) -> stat.Panel:
    """A number that stands for a word, which has a colour."""
    meanings = {str(value): parts.ValueMappingResult(*word) for value, word in words.items()}
    return figure(title, about, NUMBER, query).mappings([parts.ValueMap(meanings), _UNDEFINED])


def lines(
    title: str, about: str, unit: str, queries: dict[str, str], *, width: int = 8
) -> timeseries.Panel:
    """Time lines, from queries by their legends."""
    legend = common.VizLegendOptions().show_legend(True).placement(styles.LegendPlacement.BOTTOM)
    panel = (
        _described(timeseries.Panel(), title, about, unit, width)
        .legend(legend.display_mode(styles.LegendDisplayMode.LIST))
        .tooltip(common.VizTooltipOptions().mode(styles.TooltipDisplayMode.MULTI))
        .axis_soft_min(0)
    )
    for letter, (name, query) in zip(ascii_uppercase, queries.items(), strict=False):
        panel.with_target(_target(query).ref_id(letter).legend_format(name).range())
    return panel


def distribution(title: str, about: str, buckets: str, *, width: int = 8) -> heatmap.Panel:
    """A histogram's buckets over time."""
    target = _target(rate(buckets, by="le")).format(PromQueryFormat.HEATMAP)
    return (
        _described(heatmap.Panel(), title, about, PER_SECOND, width)
        .with_target(target.legend_format("{{le}}").range())
        .cell_values(heatmap.CellValues().unit(PER_SECOND))
        .y_axis(heatmap.YAxisConfig().unit(NUMBER))
        .max_data_points(100)
    )


def _described(panel: _Kind, title: str, about: str, unit: str, width: int) -> _Kind:
    return (
        panel.title(title)
        .description(about)
        .unit(unit)
        .datasource(DATASOURCE)
        .span(width)
        .height(8)
    )


def _target(query: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id("A").datasource(DATASOURCE).expr(in_job(query))
