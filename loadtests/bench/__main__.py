"""Times whole loads beside other engines. README.md in this folder describes the scenarios and the method."""

import argparse
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import report
from bucket import InBucket
from engines import CarbonData, Carbonload, Peer, cores
from measure import Result, WrongOutput, measure
from scenarios import ENGINES, ON_S3, SPECIAL, UPSERTS, Choice, plan, projected
from workspace import REPOSITORY, Workspace


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 loadtests/bench", description=__doc__)
    add = parser.add_argument
    add("scenarios", nargs="*", default=["sales", "lineitem"], metavar="SCENARIO",
        help=f"a shape of the generator, 'shapes' for each of them, one of {', '.join(SPECIAL)}, or 'all' (default: sales lineitem)")
    add("--engines", default="carbonload", help=f"what to run beside DuckDB: 'all' that are installed but carbondata, or a list from {','.join(ENGINES)}")
    add("--runs", type=int, default=3, help="runs of each engine (default: 3)")
    add("--project", type=int, metavar="CORES", help="estimate the times on this many cores, for carbonload and DuckDB (needs Linux and two cores)")
    add("--scale", type=float, default=1.0, help="multiplies every row count (default: 1)")
    add("--seed", type=int, default=1, help="the generator's seed (default: 1)")
    add("--cache", type=Path, default=REPOSITORY / ".cache/bench", help="the folder for data and output (default: .cache/bench)")
    add("--bin", type=Path, help="a folder with coordinator and worker (default: build them)")
    add("--markdown", type=Path, help="also write the table to this file")
    add("--svg", type=Path, help="write a chart to this file")
    arguments = parser.parse_args()
    if arguments.runs < 1 or not arguments.scale > 0:
        parser.error("--runs and --scale must be above 0")
    if arguments.project is not None and (arguments.project < 1 or sys.platform != "linux" or len(cores()) < 2):
        parser.error("--project takes a number above 0, and needs Linux and two cores")
    if arguments.project and (arguments.engines != "carbonload" or {"workers", "threads", "all", *ON_S3} & set(arguments.scenarios)):
        parser.error("--project cannot go with --engines, or with the scenarios workers, threads and s3")
    return arguments


def choose_engines(wanted: str) -> list[Choice]:
    def installed(choice: Choice) -> bool:
        return not isinstance(choice.engine, Peer) or find_spec(choice.engine.package) is not None

    names = [name for name, choice in ENGINES.items() if installed(choice) and name != "carbondata"] if wanted == "all" else wanted.split(",")
    names = list(dict.fromkeys(["duckdb", *names]))
    for name in names:
        if name not in ENGINES:
            sys.exit(f"unknown engine {name!r}; choose from {', '.join(ENGINES)}")
        if not installed(ENGINES[name]):
            sys.exit(f"{name} is not installed; run: pip install -r loadtests/bench/requirements.txt")
    if "carbondata" in names and not CarbonData.command.exists():
        sys.exit(f"{CarbonData.command} is missing; docs/carbondata.md says how to install CarbonData")
    return [ENGINES[name] for name in names]


def choose_scenarios(wanted: list[str], shapes: list[str]) -> list[str]:
    groups = {"shapes": shapes, "all": shapes + SPECIAL}
    names = list(dict.fromkeys(name for word in wanted for name in groups.get(word, [word])))
    for name in names:
        if name not in groups["all"]:
            sys.exit(f"unknown scenario {name!r}; choose from {', '.join([*groups['all'], *groups])}")
    if {*ON_S3} & {*names} and not shutil.which("weed"):
        sys.exit("the s3 scenarios need SeaweedFS's weed; conda-forge has it as seaweedfs")
    if {"workers", "s3-workers"} & {*names} and (len(cores()) < 2 or not shutil.which("taskset")):
        sys.exit("the workers scenario needs two cores and taskset; name the other scenarios instead")
    if UPSERTS.keys() & names and not (find_spec("deltalake") and find_spec("pyarrow")):
        sys.exit("the upsert scenarios need deltalake and pyarrow; run: pip install -r loadtests/bench/requirements.txt")
    return names


def is_fault(result: Result) -> bool:
    """Another engine that gives up, as it may under a memory limit, is a result and no fault."""
    ours = isinstance(result.entrant.engine, InBucket | Carbonload)
    return isinstance(result.failure, WrongOutput) or (ours and result.failure is not None)


def main() -> int:
    arguments = parse_arguments()
    engines = choose_engines(arguments.engines)
    workspace = Workspace(arguments.cache, arguments.bin, arguments.seed)
    shapes = workspace.shapes()
    scenarios = plan(choose_scenarios(arguments.scenarios, list(shapes)), shapes, engines, arguments.scale)
    if arguments.project:
        scenarios = [projected(scenario, arguments.project) for scenario in scenarios]
    results = {scenario.name: measure(scenario, workspace, arguments.runs) for scenario in scenarios}

    table = report.markdown(results, arguments.runs, arguments.scale, arguments.project)
    print(table, end="")
    if arguments.markdown:
        arguments.markdown.write_text(table)
    if arguments.svg:
        arguments.svg.write_text(report.svg(results))
    return int(any(is_fault(result) for rows in results.values() for result in rows))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"bench: {error}")
