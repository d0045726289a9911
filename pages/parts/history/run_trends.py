"""What the listed runs add up to."""

import streamlit as st

from etl_core import Run, Workspace
from etl_core.api.trends import Day, by_day
from pages.parts.text import grid, visitor_zone
from pages.parts.visit import kept

_SERIES = {"rows": ("Rows written", "#0f766e"), "errors": ("Errors found", "#dc2626")}
_FEWEST_DAYS = 14


def show_trends(workspace: Workspace, runs: list[Run], titles: dict[str, str]) -> None:
    days = by_day(runs, visitor_zone(), _FEWEST_DAYS)
    left, right = st.columns([2, 3], border=True)
    with left:
        for name in _SERIES:
            _chart(days, name)
    with right:
        st.markdown("**The rules that fail most**")
        version = [(run.id, run.finished_at) for run in runs]
        failures = kept("failures", version, lambda: workspace.trends.failures(runs))
        if not failures:
            st.caption("No cell of these runs has broken a rule.")
            return
        rows = ([f.errors, f.runs, titles.get(f.job, f.job), f.column, f.cause] for f in failures)
        grid(
            ["Errors", "Runs", "Job", "Column", "Rule"],
            rows,
            height=min(len(failures), 7) * 35 + 38,
        )


def _chart(days: list[Day], name: str) -> None:
    """Each has a scale of its own, since rows may outnumber errors a thousand times."""
    title, colour = _SERIES[name]
    values = [{"day": day.date.isoformat(), "count": getattr(day, name)} for day in days]
    st.markdown(f"**{title}** &nbsp; {sum(value['count'] for value in values):,}")
    day = {"field": "day", "type": "temporal", "timeUnit": "utcyearmonthdate", "title": None}
    count = {"field": "count", "type": "quantitative", "title": None}
    # With only zeros the scale would have no extent, and its one tick six decimals.
    scale = {"domainMax": max(1, *(getattr(day, name) for day in days))}
    axis = {"format": ",d", "tickCount": 2, "tickMinStep": 1, "minExtent": 36}
    chart = {
        "data": {"values": values},
        "mark": {"type": "bar", "color": colour},
        "encoding": {
            "x": {**day, "axis": {"format": "%-d %b", "labelAngle": 0, "tickCount": 5}},
            "y": {**count, "axis": axis, "scale": scale},
            "tooltip": [{**day, "title": "Day"}, {**count, "title": title, "format": ","}],
        },
    }
    st.vega_lite_chart(spec=chart, height=115)
