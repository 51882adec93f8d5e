"""Results as a Markdown table and as an SVG chart."""

import os
import platform
from html import escape
from importlib.metadata import version

from engines import Carbonload, Peer, cores
from measure import Result, WrongOutput

MIB = 1 << 20
Results = dict[str, list[Result]]  # by scenario


def markdown(results: Results, runs: int, scale: float, projected_cores: int | None) -> str:
    lines = [
        "| Scenario | Engine | Seconds (range) | Ratio | CPU seconds | Ratio | Peak MiB | Ratio | Output MiB | Ratio |",
        "|---|---|--:|--:|--:|--:|--:|--:|--:|--:|",
    ]
    for name, rows in results.items():
        for row in rows:
            cells = [name if row is rows[0] else "", row.entrant.label, *_cells(row, rows[0])]
            lines.append(f"| {' | '.join(cells)} |")
    method = f"Whole-process medians of {runs} at scale {scale:g}. Ratios are to each scenario's first row; lower is better."
    if projected_cores:
        method += f" The seconds are projections for {projected_cores} cores, not measurements."
    return "\n".join([*lines, "", method, _setting(results), ""])


def _cells(row: Result, first: Result) -> list[str]:
    own, base = row.medians, first.medians
    if not own:
        return ["wrong output" if isinstance(row.failure, WrongOutput) else "failed", *[""] * 7]
    times = [figures.seconds for figures in row.runs]
    return [
        f"{own.seconds:.2f} ({min(times):.2f}-{max(times):.2f})",
        f"{own.seconds / base.seconds:.2f}" if base else "",
        f"{own.cpu_seconds:.2f}",
        f"{own.cpu_seconds / base.cpu_seconds:.2f}" if base else "",
        f"{own.peak_bytes / MIB:.0f}",
        f"{own.peak_bytes / base.peak_bytes:.2f}" if base else "",
        f"{own.output_bytes / MIB:.1f}",
        f"{own.output_bytes / base.output_bytes:.2f}" if base else "",
    ]


def _setting(results: Results) -> str:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1024 * MIB)
    engines = [row.entrant.engine for rows in results.values() for row in rows]
    packages = sorted({engine.package for engine in engines if isinstance(engine, Peer)})
    machine = f"{platform.system()} {platform.machine()}, {len(cores())} cores, {memory:.0f} GiB"
    return "; ".join([machine, *(f"{package} {version(package)}" for package in packages)]) + "."


def svg(results: Results) -> str:
    """Draws a bar for each engine's wall time. Each scenario has its own scale: its slowest fills the width."""
    width, bars_left, bars_width, step = 760, 290, 350, 20
    marks = ['<text x="16" y="26" font-size="15" font-weight="bold">CSV to Parquet: wall time, shorter is better</text>']
    y = 44
    for name, rows in results.items():
        slowest = max((row.medians.seconds for row in rows if row.medians), default=1.0)
        marks.append(f'<text x="16" y="{y + 12}" font-weight="bold">{escape(name)}</text>')
        for row in rows:
            own, base = row.medians, rows[0].medians
            length = bars_width * own.seconds / slowest if own else 0
            value = f"{own.seconds:.2f} s" if own else "failed"
            if own and base and row is not rows[0]:
                value += f" ({own.seconds / base.seconds:.2f}&#215;)"
            colour = "#0969da" if isinstance(row.entrant.engine, Carbonload) else "#afb8c1"
            marks += [
                f'<text x="{bars_left - 8}" y="{y + 12}" text-anchor="end">{escape(row.entrant.label)}</text>',
                f'<rect x="{bars_left}" y="{y}" width="{length:.1f}" height="15" rx="2" fill="{colour}"/>',
                f'<text x="{bars_left + length + 6:.1f}" y="{y + 12}">{value}</text>',
            ]
            y += step
        y += step // 2
    frame = f'width="{width}" height="{y}" viewBox="0 0 {width} {y}" font-family="sans-serif" font-size="12" fill="#1f2328"'
    background = '<rect width="100%" height="100%" rx="6" fill="#fff"/>'  # keeps the text legible on a dark page
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', background, *marks, "</svg>", ""])
